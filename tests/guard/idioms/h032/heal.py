fancy = True
