self.expired = "b.tmp"
