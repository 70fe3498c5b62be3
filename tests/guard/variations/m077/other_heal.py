item.discount = 5
