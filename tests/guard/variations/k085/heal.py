plan["steps"][0].append("4")
