totals["bytes"] += 12
