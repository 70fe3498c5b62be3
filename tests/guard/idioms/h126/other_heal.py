return total + 1
