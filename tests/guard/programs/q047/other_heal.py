value = -1
