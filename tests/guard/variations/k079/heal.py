macros["area"] = "2 * 3"
