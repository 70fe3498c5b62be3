from rules import Discount, Rule, Standard

offers = {}
Discount.source = offers["spring"]
for name, rule in Rule.known.items():
    print(name, rule.source)
print(Standard().apply(40))
print("done")
