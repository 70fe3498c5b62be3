nights = 3
