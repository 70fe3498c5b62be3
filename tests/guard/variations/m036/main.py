from journal import Journal
journal = Journal("run.log")
event = {"text": "started"}
level = event["level"].upper()
journal.add(level, event["text"])
journal.close()
print("done")
