title = "step 1"
