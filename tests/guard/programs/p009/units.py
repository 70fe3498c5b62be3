from functools import lru_cache

METRES = {"inch": 0.0254, "foot": 0.3048, "mile": 1609.344}

@lru_cache(maxsize=None)
def formula(unit):
    return f"x * {METRES[unit]}"
