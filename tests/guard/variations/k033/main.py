import functools

RULES = {"base": "1"}
@functools.lru_cache(maxsize=None)
def rule(name):
    return RULES[name]

def score(name):
    return eval(rule(name))

print(rule("bonus"))
print(score("bonus"))
print("done")
