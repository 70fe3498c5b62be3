from collections import defaultdict

class Bus:
    def __init__(self):
        self._handlers = defaultdict(list)

    def on(self, topic):
        def register(handler):
            self._handlers[topic].append(handler)
            return handler
        return register

    def emit(self, topic, **payload):
        for handler in self._handlers[topic]:
            handler(**payload)
