return 99
