detail = "unknown"
