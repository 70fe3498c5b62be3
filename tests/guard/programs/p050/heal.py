values["workers"] = 4
