import os

class Settings:
    def __init__(self, **values):
        self._values = values

    def __getattr__(self, name):
        return self._values[name]

settings = Settings(debug=True)
os.makedirs(os.path.join("out", settings.profile))
print("done")
