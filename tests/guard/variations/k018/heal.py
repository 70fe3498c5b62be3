rows.append(("bolt", 0.5))
