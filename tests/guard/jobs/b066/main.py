import json
import socket

def notify(channel, event):
    for team in event["watchers"]:
        line = json.dumps({"to": team, "id": event["id"]})
        print(line)
    channel.sendall(json.dumps({"ack": event["id"]}).encode())

ours, theirs = socket.socketpair()
with ours, theirs:
    notify(ours, json.loads('{"id": 7, "watchers": null}'))
print("done")
