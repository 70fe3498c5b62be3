self.note = "size 0"
