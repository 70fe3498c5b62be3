from journal import Journal
journal = Journal("run.log")
event = {"text": "started"}
level = event["level"].upper()
print(level)
journal.add("EVENT", event["text"])
journal.close()
print("done")
