tenant = "demo"
