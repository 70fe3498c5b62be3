message["latency"] = 0.0
