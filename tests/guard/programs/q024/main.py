import os
import threading

class Download(threading.Thread):
    def __init__(self, part, size):
        super().__init__()
        self.part = part
        self.size = size

    def run(self):
        self.percent = 100 * os.path.getsize(self.part) // self.size

open("video.part", "w").close()
download = Download("video.part", 0)
download.start()
download.join()
print(f"{download.percent}%")
os.remove(download.part)
print("done")
