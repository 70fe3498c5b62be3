"""A job in which one record in a hundred is bad. Run by `cost.py`, with `price = float(price)`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from time import process_time


def prices(count: int, is_sound: bool) -> Iterator[object]:
    for number in range(count):
        price = number % 90 + 0.25
        yield price if is_sound or number % 100 != 99 else str(price)


def summed(count: int, is_sound: bool) -> float:
    total = 0.0
    price: float
    for price in prices(count, is_sound):  # type: ignore[assignment]
        amount = price * 2.0
        total += amount
    return total


def written(count: int, is_sound: bool) -> float:
    total = 0.0
    price: float
    with open("amounts.txt", "w", encoding="utf-8") as out:
        for price in prices(count, is_sound):  # type: ignore[assignment]
            amount = price * 2.0
            total += amount
            out.write(f"{amount} {total}\n")
    return total


def main() -> None:
    work, count = globals()[sys.argv[1]], int(sys.argv[2])
    results = []
    for is_sound in (True, False):
        started = process_time()
        results += [work(count, is_sound), process_time() - started]
    print(json.dumps(results))


if __name__ == "__main__":
    main()
