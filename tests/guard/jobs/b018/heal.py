latency = 0
