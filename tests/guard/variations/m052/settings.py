profiles = {}
suffix = "1"
def reset():
    global suffix
    suffix = "1"
