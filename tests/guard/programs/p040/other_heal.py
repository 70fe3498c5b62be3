task["retries"] = 0
