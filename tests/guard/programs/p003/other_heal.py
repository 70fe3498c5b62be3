latency = 900
