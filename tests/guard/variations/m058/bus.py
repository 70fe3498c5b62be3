class Bus:
    def __init__(self):
        self.topics = {}
    def on(self, topic, handler):
        self.topics.setdefault(topic, []).append(handler)
    def emit(self, topic, value):
        for handler in self.topics[topic]:
            handler(value)
