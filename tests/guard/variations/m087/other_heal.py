page.number = 2
