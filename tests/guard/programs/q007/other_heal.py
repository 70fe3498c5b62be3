self.quiet = True
