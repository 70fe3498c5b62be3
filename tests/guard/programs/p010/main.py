import sqlite3
from dataclasses import dataclass, replace

@dataclass
class Patient:
    ward: str
    age: int = 0

db = sqlite3.connect(":memory:")
db.execute("create table visits (ward, age)")
patient = Patient("east")
patient.age = int("forty")
print("admitted", patient)
anonymous = replace(patient, age=-1)
db.execute("insert into visits values (?, ?)", (anonymous.ward, anonymous.age))
print("done")
