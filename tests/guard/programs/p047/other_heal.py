span = 900
