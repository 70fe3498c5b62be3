grid[0][1] = 8
