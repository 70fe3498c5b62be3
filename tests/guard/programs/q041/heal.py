code = "E_UNKNOWN"
