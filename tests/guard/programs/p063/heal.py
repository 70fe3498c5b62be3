label = "step 1"
