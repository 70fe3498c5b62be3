words = ["get", "all"]
