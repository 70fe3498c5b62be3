plan["steps"][0].append("8")
