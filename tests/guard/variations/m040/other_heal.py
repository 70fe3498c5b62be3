entry["qty"] = 9
