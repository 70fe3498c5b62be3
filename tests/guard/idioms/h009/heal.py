suffix = ".bak"
