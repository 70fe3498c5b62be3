from collections import defaultdict

class Bus:
    def __init__(self):
        self.listeners = defaultdict(list)

    def listen(self, topic, callback):
        self.listeners[topic].append(callback)

    def publish(self, topic, payload):
        for callback in self.listeners[topic]:
            callback(payload)
