import shlex
import subprocess
import sys

def run_tool(name):
    subprocess.run([sys.executable, "-c", "pass", name])

def status(unit):
    print(unit, "is up")

def restart(unit):
    print("would restart", unit)

HANDLERS = {"status": status, "restart": restart}

def execute(line):
    words = shlex.split(line)
    unit = words[0]
    action = words[1]
    HANDLERS[action](unit)
    run_tool("check-" + unit)

execute("mailer")
print("done")
