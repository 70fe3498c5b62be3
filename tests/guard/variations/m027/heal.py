db.execute("insert into items values ('seed', ?)", (1,))
count = 1
