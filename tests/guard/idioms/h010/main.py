import threading
from pathlib import Path

state = threading.local()
state.user = "main"

def worker(request):
    state.user = request["user"]
    print(state.user)

thread = threading.Thread(target=worker, args=({},))
thread.start()
thread.join()
Path("user").write_text(state.user)
print("done")
