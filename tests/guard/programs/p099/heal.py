screen.PAGE = 20
