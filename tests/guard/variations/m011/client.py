REGION = "local"
def configure(region):
    global REGION
    REGION = region
def hello(link):
    link.sendall(b"HELLO " + REGION.encode())
