import io
from contextlib import redirect_stdout
from pathlib import Path

listing, remarks = io.StringIO(), io.StringIO()
notes = {0: "first", 1000: "second"}
for account in range(2500):
    listing.write(f"{account:06}\n")
    if account % 1000 == 0:
        note = notes[account]
        remarks.write(note + "\n")
with redirect_stdout(listing):
    print("END")
print(remarks.getvalue(), end="")
Path("accounts.txt").write_text(listing.getvalue())
print("done")
