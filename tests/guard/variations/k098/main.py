def record(stream):
    stream.write("started\n")

with open("info.log", "w") as info, open("error.log", "w") as errors:
    streams = (info, errors)
    names = ["info", "error"]
    level = names.index("INFO")
    record(streams[level])
print("done")
