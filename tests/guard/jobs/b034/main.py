import socket

def limiter(budget):
    def allow(cost):
        nonlocal budget
        budget -= cost
        return budget >= 0
    return allow

reads, alerts = limiter(10), limiter(10)
request = {"path": "/search", "weight": "heavy"}
cost = int(request["weight"])
print("admitted:", reads(cost))
sender, receiver = socket.socketpair(type=socket.SOCK_DGRAM)
if reads(2):
    sender.send(b"refresh")
sender.close()
receiver.close()
print("done")
