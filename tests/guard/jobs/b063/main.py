import sqlite3
from html.parser import HTMLParser

class Scraper(HTMLParser):
    def __init__(self):
        super().__init__()
        self.links = []
        self.images = []

    def handle_starttag(self, tag, attrs):
        if tag == "a":
            self.links.append(dict(attrs)["href"])
        elif tag == "img":
            self.images.append(dict(attrs)["src"])

scraper = Scraper()
scraper.feed('<a href="/about">x</a><a name="top"></a><img src="/logo.png">')
print(scraper.links, scraper.images)
cursor = sqlite3.connect(":memory:").cursor()
cursor.execute("create table frontier (url)")
for url in scraper.links:
    cursor.execute("insert into frontier values (?)", [url])
print("done")
