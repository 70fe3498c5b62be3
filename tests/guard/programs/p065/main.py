stack = ["2", "3"]
constants = {"pi": "3.14"}
stack.append(constants["ten"])
for word in "print + 4 *".split():
    if word == "print":
        print(stack.pop())
    elif word.isdigit():
        stack.append(word)
    else:
        right, left = stack.pop(), stack.pop()
        stack.append(f"({left} {word} {right})")
print(eval(stack.pop()))
print("done")
