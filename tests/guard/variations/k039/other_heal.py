parser["ui"]["width"] = "40"
