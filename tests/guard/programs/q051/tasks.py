import subprocess

REGISTRY = {}

def task(func):
    REGISTRY[func.__name__] = func
    return func

@task
def lint():
    subprocess.run(["true", "src"], check=True)

@task
def info():
    print("tasks:", sorted(REGISTRY))
