token = "v1"
