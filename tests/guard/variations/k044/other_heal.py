grid[0][1] = 9
