width = 640
