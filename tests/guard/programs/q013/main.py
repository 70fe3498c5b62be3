import json
from pathlib import Path

def review(record):
    record["_score"] = 100 * record["likes"] // record["views"]
    return record

posts = [review({"id": i, "likes": i % 9, "views": 2990 - i}) for i in range(3000)]
print("best score", max(post["_score"] for post in posts))
for post in posts:
    del post["_score"]
Path("posts.json").write_text(json.dumps(posts))
print("done")
