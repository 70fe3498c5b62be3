rule.limit = 20
