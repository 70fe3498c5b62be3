target = "logo.png"
