import subprocess

cached = [(number * 31, f"obj{number}.o") for number in range(3000)]
digest = int("f423f")
for known, artefact in cached:
    if known == digest:
        print("reusing", artefact)
        break
else:
    subprocess.run(["echo", "cc", "main.c"], check=True)
print("done")
