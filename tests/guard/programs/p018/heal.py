policy.keep = 2
