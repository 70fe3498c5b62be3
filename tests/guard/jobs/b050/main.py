class Invalid(Exception):
    pass

def validate(order):
    quantity = int(order["quantity"])
    if quantity < 1:
        raise Invalid(f"bad quantity {quantity}")
    return quantity

def audit(text):
    with open("audit.log", "a") as log:
        print(text, file=log)

order = {"id": "A-9", "quantity": "two"}
try:
    print("ordered", validate(order))
except Invalid as problem:
    print("rejected:", problem)
audit("checked " + order["id"])
print("done")
