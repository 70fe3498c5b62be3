from pathlib import Path

def prepare(week):
    title = "Weekly report"
    def save(text=title):
        Path("title.txt").write_text(text)
    title = "Week " + week
    print(title)
    return save

prepare(2)()
print("done")
