tenant = "trial"
