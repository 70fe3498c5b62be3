SENDER = None

def load(config):
    global SENDER
    SENDER = config["mail"]["from"]
