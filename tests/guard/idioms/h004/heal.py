return False
