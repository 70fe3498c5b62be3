import socket

def forward(events, delivered, sock):
    for event in events:
        key = event["id"]
        if key in delivered:
            continue
        delivered.add(key)
        sock.sendall(event["body"].encode())

events = [{"id": i % 20, "body": f"event {i % 20}"} for i in range(5000)]
events.append({"body": "manual event"})
hook, peer = socket.socketpair()
with hook, peer:
    forward(events, set(), hook)
print("done")
