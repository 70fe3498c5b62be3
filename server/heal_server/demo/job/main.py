"""Invoice a day's orders, and total them by region."""

import csv
from collections import defaultdict

from orders import fetch_orders
from pricing import amount_due


def main() -> None:
    totals: dict[str, float] = defaultdict(float)
    with open("invoice.csv", "w", newline="", encoding="utf-8") as invoice:
        writer = csv.writer(invoice)
        writer.writerow(["order", "region", "amount"])
        for order in fetch_orders():
            amount = amount_due(order)
            writer.writerow([order["id"], order["region"], f"{amount:.2f}"])
            totals[order["region"]] += amount
    for region, total in sorted(totals.items()):
        print(f"{region:<6} {total:>12,.2f}")
    print(f"{'total':<6} {sum(totals.values()):>12,.2f}")


if __name__ == "__main__":
    main()
