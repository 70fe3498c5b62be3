grams = 1500
