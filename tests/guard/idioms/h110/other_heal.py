folder = "ext"
