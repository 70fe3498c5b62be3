self.expired = "a.tmp"
