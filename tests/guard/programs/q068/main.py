from string import Template

def expand(text, **values):
    return Template(text).substitute(values)

def run_quiz(quiz):
    author = quiz["author"]
    print(expand("Quiz by $who", who=author))
    for a, b in quiz["pairs"]:
        question = expand("$a * $b", a=a, b=b)
        print(question, "=", eval(question, {}))

run_quiz({"pairs": [(3, 4), (6, 7)]})
print("done")
