width = 1280
