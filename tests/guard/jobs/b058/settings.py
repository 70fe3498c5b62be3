REGION = "us"
TTL = 300

def describe():
    return f"{REGION}, {TTL}s"
