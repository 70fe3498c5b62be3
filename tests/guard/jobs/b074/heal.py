defaults["output"] = "report.txt"
