values["workers"] = 16
