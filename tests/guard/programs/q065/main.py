import csv
from members import normalise

members = [{"email": f"User{i}@Example.org", "age": str(20 + i % 50)} for i in range(3500)]
members[3470]["age"] = "forty"
for member in members:
    normalise(member)
print(sum(1 for m in members if m["age"] is None), "without an age")
with open("mailing.csv", "w", newline="") as out:
    csv.writer(out).writerows([m["email"]] for m in members)
print("done")
