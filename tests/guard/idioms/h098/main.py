import atexit

stats = {"runs": "3"}

@atexit.register
def flush():
    with open("stats.txt", "w") as out:
        out.write(str(stats["runs"]))

stats["runs"] += 1
print("done")
