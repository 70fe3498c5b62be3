kind = "source"
