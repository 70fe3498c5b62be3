shown = 0
