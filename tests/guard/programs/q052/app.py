def health(request):
    return "ok"

def identify(request):
    request["agent"] = request["headers"]["User-Agent"]

def access_log(request):
    print(request["path"], request["agent"])

ROUTES = {"/health": health}
MIDDLEWARE = [identify, access_log]

def handle(request):
    for step in MIDDLEWARE:
        step(request)
    return f"200 {ROUTES[request['path']](request)}".encode()
