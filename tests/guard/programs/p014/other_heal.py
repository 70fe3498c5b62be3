culprit = "b.part"
