item.discount = 0
