Discount.source = "price - 5"
