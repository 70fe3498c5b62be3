latency = 250
