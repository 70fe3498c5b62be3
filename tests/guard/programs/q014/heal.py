db.execute("insert into tag values (?)", (tag,))
