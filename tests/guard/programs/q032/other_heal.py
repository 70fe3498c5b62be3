size = 4096
