rule.limit = 10
