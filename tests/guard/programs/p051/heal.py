cache[key] = "missing"
