stats["lines"] = event["source"].count("\n")
