class Rule:
    known = {}
    source = "price"

    def __init_subclass__(cls):
        Rule.known[cls.__name__] = cls

    def apply(self, price):
        return eval(self.source, {"price": price})

class Discount(Rule):
    pass

class Standard(Rule):
    pass
