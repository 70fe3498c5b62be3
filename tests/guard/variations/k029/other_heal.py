mode = "inline"
