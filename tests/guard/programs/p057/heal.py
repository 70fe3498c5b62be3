features["search"] = True
