self.dry_run = True
