METRICS = {"bytes": 0}

def account(chunks):
    for chunk in chunks:
        METRICS["bytes"] += memoryview(chunk).nbytes
