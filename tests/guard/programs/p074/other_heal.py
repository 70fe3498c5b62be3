fee = Money(0)
