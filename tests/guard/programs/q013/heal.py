record["_score"] = 0
