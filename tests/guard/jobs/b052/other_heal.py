return 21.5
