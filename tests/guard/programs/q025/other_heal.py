STATE["tenant"] = "demo"
