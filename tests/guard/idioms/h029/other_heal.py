guest = "demo"
