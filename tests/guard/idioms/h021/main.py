def delayed(out):
    previous = "start"
    while True:
        current = yield
        out.write(previous)
        previous = current

with open("stream.txt", "w") as out:
    pipe = delayed(out)
    next(pipe)
    word = [].pop()
    pipe.send(word)
    pipe.send("end")
print("done")
