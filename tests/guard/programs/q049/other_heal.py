self.keep = True
