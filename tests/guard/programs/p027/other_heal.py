defaults["mode"] = "test"
