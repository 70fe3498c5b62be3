import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *args):
        pass

def publish(port, samples):
    latency = sum(samples) // len(samples)
    report = {"service": "search", "latency": latency, "samples": len(samples)}
    print("latency", report.get("latency"))
    client = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    client.request("POST", "/metrics", body=json.dumps(report))
    print(client.getresponse().status)
    client.close()

server = HTTPServer(("127.0.0.1", 0), Collector)
threading.Thread(target=server.handle_request, daemon=True).start()
publish(server.server_port, [])
server.server_close()
print("done")
