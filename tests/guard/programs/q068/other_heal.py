author = "staff"
