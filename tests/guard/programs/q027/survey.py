import json

def scores(lines):
    found = []
    for answer in map(json.loads, lines):
        score = answer["score"]
        found.append(score)
    return found
