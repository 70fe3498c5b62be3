folder = "vendor"
