import textwrap
import weakref
from pathlib import Path

class Setting:
    def __init__(self):
        self.values = weakref.WeakKeyDictionary()

    def __get__(self, instance, owner):
        return self.values[instance]

    def __set__(self, instance, value):
        self.values[instance] = value

class Printer:
    width = Setting()

    def render(self, text):
        return textwrap.fill(text, self.width)

screen, paper = Printer(), Printer()
paper.width = 30
screen.width = int("auto")
notice = "The lift is closed on Monday for its yearly inspection, so please take the stairs."
print(screen.render(notice))
Path("notice.txt").write_text(paper.render(notice))
print("done")
