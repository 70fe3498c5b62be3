from rules import Rule
rule = Rule("3 + 4")
rule.limit = float("ten")
print(rule.check())
print("done")
