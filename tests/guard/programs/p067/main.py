import queue
import threading

errors = queue.Queue()

def drain():
    with open("errors.txt", "w") as handle:
        for number, code in iter(errors.get, None):
            handle.write(f"{number} {code}\n")

writer = threading.Thread(target=drain, daemon=True)
writer.start()
for number in range(5000):
    code = int("5xx" if number == 4990 else "200")
    if code >= 500:
        errors.put((number, code))
errors.put(None)
writer.join()
print("done")
