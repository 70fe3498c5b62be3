local["mode"] = "test"
