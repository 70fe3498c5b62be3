import xml.etree.ElementTree as ET
from decimal import Decimal
from pathlib import Path

catalogue = ET.fromstring('<shop><item sku="a" price="2.50"/><item sku="b"/></shop>')
index = ET.Element("index")
total = Decimal(0)
for item in catalogue.findall("item"):
    ET.SubElement(index, "entry", sku=item.attrib["sku"])
    total += Decimal(item.attrib["price"])
print("stock value", total)
Path("feed.xml").write_bytes(ET.tostring(catalogue))
print("done")
