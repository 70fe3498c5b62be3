cells[0] = "n/a"
