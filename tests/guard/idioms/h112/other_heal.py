local["mode"] = "dev"
