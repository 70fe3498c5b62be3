defaults["mode"] = "debug"
