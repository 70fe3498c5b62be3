from pathlib import Path

class User:
    def __init__(self, row):
        self.name = row[0]
        self.phone = row[1]

    def __str__(self):
        return self.name

user = User(["ada"])
Path("owner").write_text(f"owner: {user}")
print("done")
