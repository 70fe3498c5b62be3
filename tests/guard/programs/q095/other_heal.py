self.caption = "Cell"
