from pathlib import Path

def drop_cache(path, meta, force=False):
    stale = meta["age"] > meta["ttl"]
    print("stale" if stale else "fresh")
    if force or stale:
        path.unlink()

cache = Path("prices.cache")
cache.write_text("{}")
drop_cache(cache, {"age": 30, "ttl": None}, force=True)
print("done")
