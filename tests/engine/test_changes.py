"""What a heal would change is known before it runs, and finding out changes nothing."""

import sys

from heal_engine.changes import foreseen_changes
from heal_engine.heal import Heal
from support import harness

PROGRAM = """
    def work(price="4.25", row={"Name": "ann"}, queue=[1, 2], api_token="t0ps3cret-value"):
        try:
            total = price + 1
        finally:
            print(price, row, queue)
    work()
"""
FORESEEN = {
    "price = float(price)\nretry()": ["price: '4.25' → 4.25"],
    "price = float(price)\nprice *= 2\ntotal = price + 1": [
        "price: '4.25' → 8.5",
        "total: (not set) → 9.5",
    ],
    "row['name'] = row['Name'].title()\nreturn row['name']": [
        "row['name']: (not set) → 'Ann'",
        "returns 'Ann'",
    ],
    "if price.isdigit():\n    price = 1\nelse:\n    price = 2\n    retry()\nprice = 3": [
        "price: '4.25' → 2"
    ],
    "price, total = price.split('.')": ["price: '4.25' → '4'", "total: (not set) → '25'"],
    "price = queue.pop()\ntotal = len(queue)": [
        "price: '4.25' → the result of queue.pop()",
        "total: (not set) → the result of len(queue)",
    ],
    "queue.clear()\ntotal = len(queue)": [
        "runs queue.clear()",
        "total: (not set) → the result of len(queue)",
    ],
    "api_token = price\nretry()": ["api_token: <redacted> → <redacted>"],
    "pass": [],
}


def test_changes_are_foreseen_and_not_made(project):
    found = {}

    def look(crash, paused):
        for code in FORESEEN:
            heal = Heal(code, "", "derived", "user")
            found[code] = [str(each) for each in foreseen_changes(paused, heal)]

    result = harness.healed(sys.executable, project(PROGRAM), at_pause=look)
    assert found == FORESEEN
    assert result.out == "4.25 {'Name': 'ann'} [1, 2]\n"
