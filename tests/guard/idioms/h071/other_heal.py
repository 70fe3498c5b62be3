scratch.size = -1
