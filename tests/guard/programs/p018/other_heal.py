policy.keep = 3
