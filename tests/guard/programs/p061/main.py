import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

class Album:
    tracks = ("intro", "theme", "coda")
    rating = 0

def fingerprint(track):
    return hashlib.sha256(f"{album.title}/{track}".encode()).hexdigest()

album = Album()
album.title = "Winter"
album.rating = int("****")
with ThreadPoolExecutor(2) as pool:
    sums = list(pool.map(fingerprint, Album.tracks))
Path("SHA256SUMS").write_text("\n".join(sums))
print("rated", album.rating)
print("done")
