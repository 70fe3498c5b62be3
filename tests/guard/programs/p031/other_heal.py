local.request = "r-18"
