import operator
import struct
from pathlib import Path

class Point:
    __slots__ = ("x", "y")

    def norm(self):
        return abs(self.x) + abs(self.y)

point = Point()
point.x = 3
print(point.norm())
Path("point.bin").write_bytes(struct.pack("ii", *operator.attrgetter("x", "y")(point)))
print("done")
