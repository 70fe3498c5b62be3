formula = "6 * 7"
