page_size = 50
