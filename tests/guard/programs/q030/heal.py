price = float(row["price"].replace(",", "."))
