from typing import NamedTuple

class Fix(NamedTuple):
    latitude: float
    longitude: float
    altitude: int
