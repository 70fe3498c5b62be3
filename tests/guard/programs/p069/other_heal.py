online = 4
