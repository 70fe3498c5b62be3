head = Job("preview", head)
