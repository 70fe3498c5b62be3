screen.width = 60
