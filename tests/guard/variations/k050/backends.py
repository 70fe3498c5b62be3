import os

class Disk:
    def remove(self, name):
        os.remove(name)

class DryRun:
    def remove(self, name):
        print("would remove", name)
