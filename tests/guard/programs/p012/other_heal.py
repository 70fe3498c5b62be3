debug["cc"]["flags"].append("-Og")
