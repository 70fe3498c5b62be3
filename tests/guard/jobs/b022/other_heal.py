defaults["output"] = "summary.txt"
