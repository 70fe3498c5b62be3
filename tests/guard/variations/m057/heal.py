lines.append("x = 1")
