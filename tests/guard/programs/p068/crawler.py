from html.parser import HTMLParser

class Crawler(HTMLParser):
    def __init__(self, link):
        super().__init__()
        self.link = link

    def handle_starttag(self, tag, attrs):
        if tag == "a":
            self.link.sendall(f"GET {dict(attrs)['href']} HTTP/1.0\r\n\r\n".encode())
