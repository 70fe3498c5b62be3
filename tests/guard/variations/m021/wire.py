import struct

class Frame:
    def __init__(self, kind):
        self.kind, self.seq = kind, None
    def heartbeat(self):
        return struct.pack("!B", self.kind)
    def header(self):
        return struct.pack("!BH", self.kind, self.seq)
