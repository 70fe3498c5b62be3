import socket
from pathlib import Path
from string import Template

def render(stage, **fields):
    path = Path(["reminder.txt", "final.txt"][stage])
    return Template(path.read_text()).substitute(fields)

Path("reminder.txt").write_text("Dear $name, please pay.")
Path("final.txt").write_text("Dear $name, last notice.")
mail, peer = socket.socketpair()
with mail, peer:
    mail.sendall(render(2, name="Lee").encode())
print("done")
