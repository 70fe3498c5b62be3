def save(db, item):
    db.execute("insert into items values (?, ?)", (item.name, item.price))
