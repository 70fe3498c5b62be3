return 1.17
