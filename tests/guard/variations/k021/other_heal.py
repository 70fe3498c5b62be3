defaults["rule"] = "True"
