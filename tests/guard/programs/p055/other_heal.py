user = "bob"
