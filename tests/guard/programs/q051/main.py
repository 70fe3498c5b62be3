from tasks import REGISTRY

def run(argv):
    name = argv[1]
    REGISTRY[name]()

run(["runner"])
print("done")
