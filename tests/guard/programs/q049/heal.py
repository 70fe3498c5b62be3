self.keep = False
