import threading
from pathlib import Path

def fire(note, text):
    print(note)
    Path("autosave").write_text(text)

note = "%d" % "x"
timer = threading.Timer(0.01, fire, [note, "draft"])
timer.start()
timer.join()
print("done")
