latency = 999.0
