runs = "31"
