import json
import plugins

manifest = json.loads('{"dirs": []}')
folder = manifest["dirs"][0]
plugins.configure(folder)
with plugins.exported():
    print("plugins are enabled")
print("done")
