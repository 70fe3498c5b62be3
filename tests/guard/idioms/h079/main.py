import os

preview = dict(os.environ)
preview["APP_WORKERS"] = "n=" + 4
print(preview["APP_WORKERS"])
os.environ["APP_READY"] = "1"
print("done")
