from pathlib import Path

class Page:
    footer = "final"
    def save(self):
        Path("page.txt").write_text(self.footer)

draft, final = Page(), Page()
draft.footer = "page " + 1
print(draft.footer)
final.save()
print("done")
