debug["cc"]["flags"].append("-O0")
