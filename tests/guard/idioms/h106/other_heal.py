totals["bytes"] += 0
