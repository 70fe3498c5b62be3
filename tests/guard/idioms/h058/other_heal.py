subject = "(none)"
