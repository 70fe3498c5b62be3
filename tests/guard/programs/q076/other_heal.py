METRICS["bytes"] += 0
