import io

def emit(stream, text):
    stream.write(text + "\n")

preview = io.StringIO()
with open("run.log", "w") as log:
    summary = "avg %d" % (0 / 0)
    emit(preview, summary)
    emit(log, "finished")
print(preview.getvalue())
print("done")
