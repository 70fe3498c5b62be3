import socket
from email.message import EmailMessage
import settings

def compose(to):
    message = EmailMessage()
    message["From"] = settings.SENDER
    message["To"] = to
    message.set_content("Your invoice is ready.")
    return message

settings.load({"mail": {}})
relay, peer = socket.socketpair()
with relay, peer:
    relay.sendall(compose("kim@example.org").as_bytes())
print("done")
