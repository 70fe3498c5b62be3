insert into items values ('a', 1)
