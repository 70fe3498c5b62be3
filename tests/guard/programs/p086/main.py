import os
from actions import Action, handlers

open("junk.eml", "w").close()
handlers[Action.ARCHIVE] = os.archive
inbox = [(Action.KEEP, f"{n}.eml") for n in range(3000)] + [(Action.DROP, "junk.eml")]
for action, message in inbox:
    handlers[action](message)
print("done")
