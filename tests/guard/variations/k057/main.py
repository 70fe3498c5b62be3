def run(sources):
    for source in sources:
        print(eval(source, {}))

lines = [" 1 + 2 ", " 3 "]
stripped = (line.strip() for line in lines)
lines = lines.splitlines()
run(stripped)
print(lines)
print("done")
