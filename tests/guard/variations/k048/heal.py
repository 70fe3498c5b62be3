rule.limit = 5
