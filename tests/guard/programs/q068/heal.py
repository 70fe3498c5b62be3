author = "anonymous"
