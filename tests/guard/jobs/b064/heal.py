row["amount"] = "0"
retry()
