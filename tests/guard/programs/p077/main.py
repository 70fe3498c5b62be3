from collections import Counter

ballots = [{"vote": ("min", "max")[n % 2]} for n in range(4000)] + [{}]
tally = Counter()
for ballot in ballots:
    choice = ballot["vote"]
    tally[choice] += 1
[(winner, _)] = tally.most_common(1)
print(eval(winner + "(bids)", {"bids": [3, 8, 5]}))
print("done")
