row["amount"] = "15"
retry()
