return total + 0
