from functools import lru_cache
from pathlib import Path

NAMES = {"de": "Germany", "fr": "France"}

@lru_cache(maxsize=32)
def country(code):
    label = NAMES[code]
    return label.upper()

visits = ["de" if i % 3 else "fr" for i in range(3000)] + ["xk", "de", "xk"]
print(sorted({country(code) for code in visits}))
Path("home_market.txt").write_text(country("de"))
print("done")
