settings["theme"] = "blue"
