frame[0] = "unknown"
