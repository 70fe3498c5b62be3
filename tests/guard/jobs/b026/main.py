from pathlib import Path

PAGES = [{"more": True, "rows": "a,b"}, {"rows": "c,d"}, {"more": False, "rows": "e,f"}]

def export(pages, job):
    number = 0
    while pages[number]["more"]:
        Path(f"{job}-{number}.csv").write_text(pages[number]["rows"])
        number += 1
    print("pages:", number)

export(PAGES, "orders")
print("done")
