SYMBOLS = {"gt": ">", "lt": "<"}

def compile_rule(field, op, limit):
    symbol = SYMBOLS[op]

    def check(record):
        return eval(f"{field} {symbol} {limit}", {}, record)

    return check
