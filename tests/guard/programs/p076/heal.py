nights = 2
