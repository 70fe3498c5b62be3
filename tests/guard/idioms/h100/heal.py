row["score"] = 0
