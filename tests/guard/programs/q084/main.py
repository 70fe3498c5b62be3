import socket
from pathlib import Path

def count_errors(rotated):
    source = max(rotated)
    with source.open() as log:
        return sum("ERROR" in line for line in log)

Path("today.log").write_text("\n".join(f"INFO {i}" for i in range(5000)) + "\nERROR late")
Path("yesterday.log").write_text("INFO quiet")
print(count_errors(Path().glob("*.log.1")), "errors")
monitor, peer = socket.socketpair()
with monitor, peer:
    monitor.sendall(b"logcheck alive")
print("done")
