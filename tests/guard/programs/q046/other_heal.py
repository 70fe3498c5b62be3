fallback = "#random"
