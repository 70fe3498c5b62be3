currency = "CHF"
