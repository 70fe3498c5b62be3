latency = 0.0
