order["eta"] = "tomorrow"
