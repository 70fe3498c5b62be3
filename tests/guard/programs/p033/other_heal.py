Discount.source = "price * 0.9"
