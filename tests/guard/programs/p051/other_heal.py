cache[key] = ""
