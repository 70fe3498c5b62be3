cursor = page["items"][-1]
