culprit = "a.part"
