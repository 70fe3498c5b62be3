WIDTH = 72
TOPIC = "all"

def load(values):
    global WIDTH, TOPIC
    WIDTH = int(values["width"])
    TOPIC = values["topic"]
