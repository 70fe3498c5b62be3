lines = ["6"]
