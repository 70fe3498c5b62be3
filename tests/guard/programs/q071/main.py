from pathlib import Path

def scan(path):
    slow = seen = 0
    with open(path) as log:
        for line in log:
            millis = int(line.split()[1])
            if millis > 800:
                slow += 1
            seen += 1
    print(slow, "slow requests")
    return seen

lines = [f"/q/{i} {i % 1000}" for i in range(5000)]
lines[4900] = "/q/4900 timeout"
Path("timing.log").write_text("\n".join(lines))
Path("checkpoint").write_text(str(scan("timing.log")))
print("done")
