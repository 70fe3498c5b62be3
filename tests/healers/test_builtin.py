"""The `builtin` healer, unattended, judged by what the program then prints."""

import sys

import pytest

from heal_engine.deciding import Unattended
from heal_engine.healers.builtin import BuiltinHealer
from support import harness

REPAIRED = {
    "text for a number": ("n = '4.25'\nprint(n + 1)", "5.25"),
    "text that was repeated": ("p = '3'\nprint(p * 2 + 1.5)", "7.5"),
    "texts that were joined": ("a, b = '3', '4'\nprint(a + b + 1)", "8"),
    "text in a record": ("row = {'n': ' 7 '}\nprint(10 - row['n'])", "3"),
    "text in a comparison": ("age = '30'\nif age > 18:\n    print('adult')", "adult"),
    "a number in a message": ("n = 3\nprint('items: ' + n)", "items: 3"),
    "a fraction for int": ("n = '4.0'\nprint(int(n))", "4"),
    "a whole float as an index": ("i = 4 / 2\nprint('abc'[i])", "c"),
    "bytes for text": ("name = b'Ada'\nprint('hi ' + name)", "hi Ada"),
    "a decimal and a float": (
        "from decimal import Decimal\na, b = Decimal('1.1'), 2.2\nprint(a + b)",
        "3.3",
    ),
    "numbers to join": ("ids = [1, 2]\nprint(','.join(ids))", "1,2"),
    "a key in another case": ("row = {'Price': 3, 'id': 1}\nprint(row['price'])", "3"),
    "a key of another type": ("names = {1: 'Ada'}\nkey = '1'\nprint(names[key])", "Ada"),
    "an attribute near by": ("class A:\n    colour = 'red'\na = A()\nprint(a.color)", "red"),
    "a misspelt name": ("def f(total):\n    return totl\nprint(f(3))", "3"),
    "a missing import": ("print(math.floor(2.5))", "2"),
    "an item beyond repair": ("t = 0\nfor x in [1, None, 2]:\n    t += x\nprint(t)", "3"),
    "an item for the caller's loop": (
        "def f(x):\n    return 6 // x\nt = 0\nfor x in [1, 0, 2]:\n    t += f(x)\nprint(t)",
        "9",
    ),
}
DECLINED = {
    "a fraction is not cut": "n = '4.7'\nprint(int(n))",
    "a comma may be a decimal point": "n = '1,234'\nprint(float(n))",
    "a neighbouring column is other data": "row = {'price1': 3}\nprint(row['price2'])",
    "an opposite is no misspelling": "row = {'min_price': 3}\nprint(row['max_price'])",
    "repeated digits are no product": "def f(p):\n    cost = p * 2\n    print(cost + 1)\nf('3')",
    "nor at the top of a script": "p = '3'\ncost = p * 2\nprint(cost + 1)",
    "nothing is invented": "row = {}\nprint(row['price'])",
    "items that were taken are gone": "rows = iter([1, 2])\nn = '3'\nprint(next(rows) + n)",
    "a deliberate error": "raise RuntimeError('stop')",
}


def unattended(project, program):
    return harness.healed(
        sys.executable, project(program), healer=BuiltinHealer(), decider=Unattended
    )


@pytest.mark.parametrize("name", REPAIRED)
def test_a_general_rule_repairs(project, name):
    program, printed = REPAIRED[name]
    result = unattended(project, program)
    assert (result.lines, result.code) == ([printed], 0), result.news


@pytest.mark.parametrize("name", DECLINED)
def test_a_guess_that_would_corrupt_the_result_is_not_made(project, name):
    result = unattended(project, DECLINED[name])
    assert (result.lines, result.code) == ([], 1), result.news
