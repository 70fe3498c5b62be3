class Router:
    def __init__(self, **streams):
        self.streams = streams

    def emit(self, level, text):
        stream = self.streams[level]
        stream.write(text + "\n")
