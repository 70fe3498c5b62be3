import bisect
import json
from pathlib import Path

cuts = [10, 20, 30]
value = float("low")
print(bisect.bisect_left(cuts, value))
Path("cuts.json").write_text(json.dumps(cuts))
print("done")
