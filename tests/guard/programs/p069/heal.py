online = 0
