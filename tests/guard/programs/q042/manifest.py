import csv
from dataclasses import dataclass

@dataclass
class Parcel:
    sku: str
    weight: float

def parcels(lines):
    for sku, raw in csv.reader(lines):
        weight = float(raw)
        yield Parcel(sku, weight)
