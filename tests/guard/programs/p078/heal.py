head = Job("draft", head)
