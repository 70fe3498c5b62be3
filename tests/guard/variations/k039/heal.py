parser["ui"]["width"] = "80"
