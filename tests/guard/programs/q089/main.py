from rules import compile_rule

checks = [compile_rule("age", "gt", 17), compile_rule("score", "gte", 50)]
applicant = {"age": 30, "score": 50}
print([check(applicant) for check in checks])
print("done")
