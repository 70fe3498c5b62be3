cells[0] = "1 + 1"
