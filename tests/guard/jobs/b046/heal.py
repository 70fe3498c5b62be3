share = 0.0
