def counter():
    total = 0

    def add(amount):
        nonlocal total
        total += amount
        return total

    return add
