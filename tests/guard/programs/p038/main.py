import ast
import sqlite3
from functools import singledispatch

@singledispatch
def condition(value):
    return "id is null"

@condition.register
def _(value: list):
    return "id > 0"

db = sqlite3.connect(":memory:")
db.execute("create table parts (id)")
wanted = ast.literal_eval("[1, 2")
print(db.execute("select * from parts where " + condition(wanted)).fetchall())
print("done")
