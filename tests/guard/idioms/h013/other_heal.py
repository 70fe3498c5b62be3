return 0.25
