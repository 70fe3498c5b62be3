self.quiet = False
