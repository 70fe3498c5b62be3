rule.limit = 50
