names["vat"] = 0.2
