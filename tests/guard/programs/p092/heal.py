grams = 0
