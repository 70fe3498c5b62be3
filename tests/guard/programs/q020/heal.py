order["eta"] = "unknown"
