digest = 2990 * 31
