screen.PAGE = 5
