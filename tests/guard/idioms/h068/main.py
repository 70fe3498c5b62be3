import os

class Settings:
    values = {"folder": "out"}

    def __getattr__(self, name):
        return self.values[name]

settings = Settings()
print(settings.colour)
os.mkdir(settings.folder)
print("done")
