stage = "post"
