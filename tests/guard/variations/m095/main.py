import socket

class Monitor:
    def check(self, samples):
        self.healthy = max(samples) < 5
    def report(self, link):
        if not self.healthy:
            print("degraded")
            link.sendall(b"PING")
left, right = socket.socketpair()
monitor = Monitor()
monitor.check([])
monitor.report(left)
left.close()
right.close()
print("done")
