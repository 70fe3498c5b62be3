record["_score"] = 100
