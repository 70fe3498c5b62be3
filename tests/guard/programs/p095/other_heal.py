context.rounding = decimal.ROUND_DOWN
