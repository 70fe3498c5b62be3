settings["theme"] = "dark"
