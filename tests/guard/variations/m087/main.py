from pathlib import Path

class Page:
    __slots__ = ("number",)
    def __init__(self):
        self.number = 1
    @property
    def footer(self):
        return "page {}".format(self.number)
cover, page = Page(), Page()
page.number = int("i")
Path("footer.txt").write_text(page.footer)
print("done")
