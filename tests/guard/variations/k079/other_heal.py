macros["area"] = "0"
