import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PAGES = {"index.html": "<title>Home</title>", "blank.html": "<p></p>"}

def crawl(name):
    title = re.search("<title>(.*)</title>", PAGES[name]).group(1)
    return name, title

with ThreadPoolExecutor(1) as pool:
    futures = [pool.submit(crawl, name) for name in PAGES]
results = [future.result() for future in futures]
for name, title in results:
    print(name, title)
Path("sitemap.txt").write_text("\n".join(name for name, _ in results))
print("done")
