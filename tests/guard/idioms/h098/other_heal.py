stats["runs"] = 1
