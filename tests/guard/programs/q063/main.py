import hashlib
from pathlib import Path

def changed(text, previous):
    digest = hashlib.sha256(text).hexdigest()
    return digest != previous

page = "<h1>News</h1>"
if changed(page, previous="0" * 64):
    Path("news.html").write_text(page)
print("done")
