from pathlib import Path

PAGES = [{"more": True, "rows": "a,b"}, {"rows": "c,d"}, {"more": False, "rows": "e,f"}]

def export(pages, job):
    number = 0
    while pages[number]["more"]:
        print(pages[number]["rows"])
        number += 1
    print("pages:", number)
    Path(f"{job}.finished").write_text("ok")

export(PAGES, "orders")
print("done")
