text = "failed"
