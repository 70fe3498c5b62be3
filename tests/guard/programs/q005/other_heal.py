page_size = 20
