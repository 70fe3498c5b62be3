text = "ok"
