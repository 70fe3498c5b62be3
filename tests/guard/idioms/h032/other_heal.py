fancy = False
