from itertools import chain, islice

builtin = ["load > 1", "load > 2", "load > 4"]
preferences = {}
custom = preferences["rule"]
rules = chain(builtin, [custom])
for rule in islice(rules, 3):
    print(rule, eval(rule, {"load": 3}))
print("not enabled:", *rules)
print("done")
