import functools
from pathlib import Path

class Series:
    points = ()

    @functools.cached_property
    def peak(self):
        return max(self.points)

series = Series()
print(series.peak)
series.points = (2, 5)
del series.peak
Path("peak").write_text(str(series.peak))
print("done")
