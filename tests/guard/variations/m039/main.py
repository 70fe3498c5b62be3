from commands import Command
build, lint = Command(), Command()
jobs = int("auto")
build.option("jobs", jobs)
lint.option("jobs", 1)
build.run()
print("done")
