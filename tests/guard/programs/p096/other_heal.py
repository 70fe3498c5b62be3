grid[row][column] = -1.0
