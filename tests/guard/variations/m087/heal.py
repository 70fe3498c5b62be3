page.number = 1
