mode = "skip"
