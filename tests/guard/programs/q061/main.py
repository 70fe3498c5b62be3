stats = {}

def measure(event):
    stats["lines"] = event["source"].count(b"\n")

def activate(event):
    namespace = {}
    exec(event["source"], namespace)
    print("loaded", namespace["NAME"])

def load_plugin(source, listeners):
    event = {"source": source}
    for listener in listeners:
        listener(event)

load_plugin("NAME = 'spell'\n", [measure, activate])
print(stats)
print("done")
