return 100
