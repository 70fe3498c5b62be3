screen.width = 100
