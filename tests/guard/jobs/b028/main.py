from pathlib import Path
from string import Template

def mail_merge(person):
    with open("letter.tmpl") as source:
        template = Template(source.read())
    letter = template.substitute(person)
    print(letter)
    Path("outbox.txt").write_text(person["name"])

mail_merge({"name": "Noor"})
print("done")
