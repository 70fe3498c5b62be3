rows.append(("bolt", 2.0))
