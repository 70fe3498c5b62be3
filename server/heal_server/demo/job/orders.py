"""The order feed. Late in the day, one shop starts to send its prices as text."""

from collections.abc import Iterator
from typing import Any

COUNT = 10_000
REGIONS = ("east", "north", "south", "west")
SENT_AS_TEXT = (9_000, 9_500, 9_901)


def fetch_orders() -> Iterator[dict[str, Any]]:
    for number in range(1, COUNT + 1):
        price = 4.25 + number % 9 * 0.5
        yield {
            "id": number,
            "region": REGIONS[number % len(REGIONS)],
            "quantity": 1 + number % 5,
            "price": str(price) if number in SENT_AS_TEXT else price,
        }
