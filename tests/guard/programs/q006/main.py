import subprocess

def run_suite(results):
    try:
        coverage = results["covered"] / results["lines"]
        if coverage < 0.8:
            return "coverage too low"
        return "passed"
    finally:
        subprocess.run(["true", "down"], check=True)

print(run_suite({"covered": 0, "lines": 0}))
print("done")
