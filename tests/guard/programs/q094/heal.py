label = code
