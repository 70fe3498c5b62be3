class Price:
    def __str__(self):
        return "5 " + currency

price = Price()
currency = {"de": "EUR"}["ch"]
with open("label.txt", "w") as out:
    print(price, file=out)
print("done")
