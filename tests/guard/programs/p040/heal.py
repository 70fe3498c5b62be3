task["retries"] = 3
