words = ["get", "none"]
