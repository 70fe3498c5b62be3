features["export"] = True
