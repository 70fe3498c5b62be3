import os
import sched

def plan(timer, days):
    expired = None

    def purge():
        os.remove(expired)

    timer.enter(0, 1, purge)
    expired = days.pop("oldest")

logs = ["monday.log", "tuesday.log"]
for log in logs:
    open(log, "w").close()
timer = sched.scheduler()
plan(timer, logs)
timer.run()
print("done")
