sources.append("3 + 3")
