METRICS["bytes"] += len(chunk)
