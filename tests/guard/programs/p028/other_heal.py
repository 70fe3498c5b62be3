mass = 4.2
