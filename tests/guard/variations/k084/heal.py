who = "kim"
