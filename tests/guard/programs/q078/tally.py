def make_tally():
    received = 0

    def add(raw):
        nonlocal received
        quantity = int(raw)
        if quantity > 0:
            received += quantity

    return add, lambda: received
