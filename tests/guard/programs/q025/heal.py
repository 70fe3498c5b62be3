STATE["tenant"] = "guest"
