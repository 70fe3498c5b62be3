import subprocess
from service import Service

def rollout(service):
    subprocess.run(["true", *service.flags], check=True)

rollout(Service({"name": "billing"}))
print("done")
