reason = "unknown"
