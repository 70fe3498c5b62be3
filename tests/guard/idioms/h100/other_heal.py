row["score"] = 1
