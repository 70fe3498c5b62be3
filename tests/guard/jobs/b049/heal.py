item.set("price", "0.00")
retry()
