import subprocess

def parse(line):
    host, raw = line.split()
    latency = float(raw)
    return host, latency

lines = [f"web{i % 3} {i % 80}" for i in range(4000)] + ["web1 lost"]
hosts, latencies = zip(*map(parse, lines))
print("worst latency", max(latencies))
subprocess.run(["true", "--hosts", ",".join(sorted(set(hosts)))], check=True)
print("done")
