message["latency"] = 1.0
