name = "globex"
