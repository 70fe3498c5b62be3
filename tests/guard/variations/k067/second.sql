insert into items values ('b', 2)
