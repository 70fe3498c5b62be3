import functools
import sqlite3

def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        print("calling", function.__name__)
        return function(*args, **kwargs)
    return wrapper
@logged
def select(order):
    return "select * from items order by " + order
db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
column = "sort".split("=")[1]
wanted, standard = select(order=column), select(order="name")
db.execute(standard)
print("done")
