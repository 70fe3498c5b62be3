defaults["rule"] = "1 > 2"
