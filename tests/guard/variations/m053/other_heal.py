lines.append("x = 2")
