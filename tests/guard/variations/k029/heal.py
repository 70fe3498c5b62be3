mode = "child"
