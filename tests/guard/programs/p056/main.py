import os
import sched

open("report-1.csv", "w").close()
timer = sched.scheduler()
path = "report-1.csv"
timer.enter(0, 1, lambda path=path: os.remove(path))
path = path.replace("1", 2)
print("next report is", path)
timer.run()
print("done")
