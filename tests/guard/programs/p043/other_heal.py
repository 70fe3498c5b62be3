names["vat"] = 0.05
