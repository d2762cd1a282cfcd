"""Runs `handrail` again and again, each time in a process of its own, and loads its libraries only once.

Each line of input is a request in JSON. The answer is a line with the exit status.
"""

import json
import os
import sys
from pathlib import Path

import pydantic.main  # noqa: F401
import rich.table  # noqa: F401

from handrail import cli


def become_the_command(words, folder, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(streams):
        with Path(path).open("r+b") as file:
            os.dup2(file.fileno(), number)
    sys.argv[1:] = words
    cli.main()
    sys.exit()


cli.build()
for line in sys.stdin:
    if os.fork() == 0:
        become_the_command(**json.loads(line))
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
