stats["runs"] = 4
