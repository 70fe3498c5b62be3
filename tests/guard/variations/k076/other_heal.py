sources.append("0")
