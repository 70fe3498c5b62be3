from locking import locked

def sync(copied, seconds):
    with locked("sync.lock"):
        rate = copied / seconds
        if rate > 10:
            return "fast"
        return "slow"

print(sync(120, 0))
print("done")
