lines.append("cpu 5")
