import threading
from pathlib import Path

note = "{0} {1}".format("saved")
timer = threading.Timer(0.01, Path("autosave").write_text, [note])
timer.start()
timer.join()
print("done")
