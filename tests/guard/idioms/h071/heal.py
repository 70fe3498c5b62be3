scratch.size = 0
