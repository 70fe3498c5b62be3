db.execute("insert into items values ('seed', ?)", (2,))
count = 1
