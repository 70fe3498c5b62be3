item.set("price", "9.99")
retry()
