"""What an order costs."""

from typing import Any

HANDLING_FEE = 0.25


def amount_due(order: dict[str, Any]) -> float:
    price = order["price"]
    unit_cost: float = price + HANDLING_FEE
    quantity: int = order["quantity"]
    return unit_cost * quantity
