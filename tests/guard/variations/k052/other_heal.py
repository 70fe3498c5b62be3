lines.append("cpu 0")
