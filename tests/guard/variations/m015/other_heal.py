token = "v2"
