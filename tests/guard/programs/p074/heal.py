fee = Money(250)
