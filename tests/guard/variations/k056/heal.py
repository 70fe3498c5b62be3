self.note = "size 3"
