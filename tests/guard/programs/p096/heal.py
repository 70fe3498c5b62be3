grid[row][column] = 0.0
