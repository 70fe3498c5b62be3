def evaluate_all(texts):
    return [eval(text, {}) for text in texts]

sources = ["1 + 1", "2 + 2"]
results = evaluate_all(sources)
sources.append(sources[2])
for result in results:
    print(result)
print(sources)
print("done")
