priority = 9999
