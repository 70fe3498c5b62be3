context.rounding = decimal.ROUND_UP
