from commands import Command
build, lint = Command(), Command()
jobs = int("auto")
build.option("jobs", jobs)
lint.option("jobs", 1)
lint.run()
print("done")
