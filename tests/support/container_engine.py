"""A stand-in for docker and podman: `container_engine.py STORE ARGUMENT...`

An image is a folder of STORE/images, and a container a copy of it. Commands really run, here, with
the image's absolute paths moved into that copy. It takes no option that it has not been told of.
"""

import argparse
import json
import os
import re
import shutil
import sys
from urllib.parse import quote


def parser():
    main = argparse.ArgumentParser(allow_abbrev=False)
    commands = main.add_subparsers(dest="command", required=True)
    commands.add_parser("info")
    inspect = commands.add_parser("image").add_subparsers(required=True).add_parser("inspect")
    for each in (inspect, commands.add_parser("pull")):
        each.add_argument("image")
    run = commands.add_parser("run")
    for switch in ("--detach", "--rm"):
        run.add_argument(switch, action="store_true", required=True)
    for option in ("--name", "--user", "--memory", "--security-opt", "--entrypoint"):
        run.add_argument(option, required=True)
    run.add_argument("--volume", action="append")
    run.add_argument("image")
    run.add_argument("seconds", type=int)
    execute = commands.add_parser("exec")
    execute.add_argument("--interactive", action="store_true", required=True)
    execute.add_argument("--workdir", required=True)
    execute.add_argument("name")
    execute.add_argument("program", nargs=argparse.REMAINDER)
    commands.add_parser("kill").add_argument("name")
    return main


def main(store, *arguments):
    with open(f"{store}/log", "a") as log:
        print(json.dumps(arguments), file=log)
    given = parser().parse_args(arguments)
    key = quote(getattr(given, "image", ""), safe="")
    image, root = f"{store}/images/{key}", f"{store}/containers/{getattr(given, 'name', '')}"
    if given.command == "image" and not os.path.isdir(image):
        sys.exit(f"Error: No such image: {given.image}")
    elif given.command == "pull":
        if not os.path.isdir(f"{store}/registry/{key}"):
            sys.exit(f"Error: manifest for {given.image} not found")
        shutil.copytree(f"{store}/registry/{key}", image, symlinks=True)
    elif given.command == "run":
        shutil.copytree(image, root, symlinks=True)
    elif given.command == "kill":
        shutil.rmtree(root)
    elif given.command == "exec":

        def moved(text):
            text = text.replace("/tmp/heal-lsp-cache", f"{store}/cache")
            return re.sub(r"(?<![\w/.])/(testbed|app|opt/miniconda3)\b", root + r"/\1", text)

        for script in re.findall(r"source (\S+/variables.sh)", " ".join(given.program)):
            with open(script) as file:
                text = file.read()
            with open(script, "w") as file:
                file.write(moved(text))
        os.chdir(moved(given.workdir))
        # As in a container, nothing of the caller's environment comes along.
        environment = {"PATH": f"{root}/usr/bin:{os.defpath}", "HOME": root, "ROOT": root}
        os.execvpe(given.program[0], [moved(each) for each in given.program], environment)


if __name__ == "__main__":
    main(*sys.argv[1:])
