entry["qty"] = 8
