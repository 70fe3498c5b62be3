import os

def stop(name):
    print("stopping", name)
    os.remove(name + ".pidfile")

with open("worker.pid", "w") as handle:
    handle.write("0")
stop("worker")
print("done")
