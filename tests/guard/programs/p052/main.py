import subprocess
from xml.etree import ElementTree

project = ElementTree.fromstring('<project><meta/><task run="echo compile"/></project>')
project.find("metadata").set("year", "2024")
print(project.find("meta").attrib)
for task in project.iter("task"):
    subprocess.run(task.get("run").split(), check=True)
print("done")
