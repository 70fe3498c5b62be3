import json
import socket

def notify(sock, team, text, channel=None):
    fallback = team["default_channel"]
    payload = {"channel": channel or fallback, "text": text}
    sock.sendall(json.dumps(payload).encode())

chat, peer = socket.socketpair()
with chat, peer:
    notify(chat, {"name": "infra"}, "deployed", channel="#releases")
print("done")
