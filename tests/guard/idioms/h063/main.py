import contextlib

def summary(data):
    mean = sum(data) / len(data)
    print("mean", mean)

with open("summary.txt", "w") as out, contextlib.redirect_stdout(out):
    summary([])
print("done")
