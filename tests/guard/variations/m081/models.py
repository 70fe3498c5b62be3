class Item:
    def __init__(self, name, price):
        self.name, self.price, self.discount = name, price, 0
    def total(self):
        return self.price - self.discount
