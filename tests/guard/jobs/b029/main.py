import sqlite3

from events import Bus

bus = Bus()
db = sqlite3.connect(":memory:")
db.execute("create table signups (name, note)")

@bus.on("signup")
def greet(name, tier, **extra):
    print(f"welcome {name}, {tier} member")

@bus.on("signup")
def store(name, **extra):
    db.execute("insert into signups values (?, ?)", (name, extra["source"]))

def register(form):
    tier = form.get("tier").lower()
    bus.emit("signup", name=form["name"], tier=tier, source="web")

register({"name": "Ida"})
print("done")
