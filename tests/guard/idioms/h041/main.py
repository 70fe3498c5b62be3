from pathlib import Path

def tickets():
    number = 0
    while True:
        number += 1
        holder = yield number
        print(holder)

desk = tickets()
next(desk)
name = [].pop()
ticket = desk.send(name)
Path("ticket").write_text(str(ticket))
print("done")
