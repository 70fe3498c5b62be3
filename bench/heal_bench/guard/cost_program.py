"""Times each workload before a heal and after it, in one process. Run by `cost.py`."""

from __future__ import annotations

import csv
import io
import json
import sys
from collections.abc import Callable, Iterator
from time import process_time
from typing import Any

_REPEATS = 5


class Account:
    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.totals = dict.fromkeys("nesw", 0.0)


def running_total(rate: float, account: Account) -> None:
    total = rate
    for number in range(300_000):
        total += number * 0.5


def arithmetic(rate: float, account: Account) -> None:
    total = 0.0
    for number in range(150_000):
        price = number * rate
        total = (total + price) % 1000


def due(price: float, quantity: int, rate: float) -> float:
    net = price * quantity
    return round(net * rate, 2)


def records(rate: float, account: Account) -> None:
    lines = (f"{n},{'nesw'[n % 4]},{n % 90}.25,{n % 7}" for n in range(5000))
    out = csv.writer(io.StringIO())
    for number, region, price, quantity in csv.reader(lines):
        amount = due(float(price), int(quantity), account.rate)
        if amount > 100:
            account.totals[region] += amount
        out.writerow([number, f"{amount:.2f}"])


def job(rate: float, account: Account) -> None:
    """One record was healed, and its amount is in the totals. The others are sound."""
    amounts, totals = [rate], dict.fromkeys("nesw", rate)
    lines = (f"{n},{'nesw'[n % 4]},{n % 90}.25,{n % 7}" for n in range(50_000))
    for _, region, price, quantity in csv.reader(lines):
        amount = due(float(price), int(quantity), 1.25)
        totals[region] += amount
        amounts.append(amount)


def one_row(rate: float, account: Account) -> None:
    """One of many rows was healed."""
    priced = [*ROWS[:20_000], (0, str(rate))]
    total = 0.0
    for number, price in priced:
        total += float(price) * (number % 7)


def documents(rate: float, account: Account) -> None:
    text = json.dumps({"items": [{"name": f"item {n}", "price": n} for n in range(20)]})
    for _ in range(4000):
        order = json.loads(text)
        order["total"] = sum(item["price"] for item in order["items"]) * rate
        json.dumps(order)


def loop(rate: float, account: Account) -> None:
    total = 0
    for number in range(300_000):
        total += number % 7


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def calls(rate: float, account: Account) -> None:
    fibonacci(26)


def squares(count: int) -> Iterator[int]:
    for number in range(count):
        yield number * number


def generators(rate: float, account: Account) -> None:
    sum(each % 3 for each in squares(150_000))


def objects(rate: float, account: Account) -> None:
    by_name = {}
    for number in range(100_000):
        made = Account(number)
        by_name[str(number % 100)] = made.totals.get("n")


ROWS = [(n, f"{n % 90}.25") for n in range(100_000)]


def rows(rate: float, account: Account) -> None:
    total = 0.0
    for number, price in ROWS:
        total += float(price) * (number % 7)


def seconds(work: Callable[[float, Account], None], rate: float, account: Account) -> float:
    best = float("inf")
    for _ in range(_REPEATS):
        started = process_time()
        work(rate, account)
        best = min(best, process_time() - started)
    return best


def healed(work: Callable[[float, Account], None]) -> float:
    settings: dict[str, Any] = {}
    rate = settings["rate"]
    return seconds(work, rate, Account(rate))


def main() -> None:
    work = globals()[sys.argv[1]]
    plain = seconds(work, 1.25, Account(1.25))
    tracked = healed(work)
    print(json.dumps([plain, tracked, seconds(work, 1.25, Account(1.25))]))


if __name__ == "__main__":
    main()
