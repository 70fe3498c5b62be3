import json
from pathlib import Path

settings = {"theme": "light"}
def preview(choice):
    before = settings["theme"]
    try:
        settings["theme"] = choice["theme"]
        print(settings)
    finally:
        settings["theme"] = before

preview({})
Path("settings.json").write_text(json.dumps(settings))
print("done")
