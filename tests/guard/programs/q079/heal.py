self.dry_run = False
