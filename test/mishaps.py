"""Runs a command in a child process that is killed, or runs out of disk."""

import io
import os
import resource
import sys
from itertools import count

from tracker_ros.cli.main import main


def in_child(arguments, prepare):
    """The command's exit code, or minus the signal that ended it."""
    if not (child := os.fork()):
        code = 99
        try:
            sys.stdout = sys.stderr = io.StringIO()  # Those of pytest are files.
            prepare()
            code = main(list(arguments))
        finally:
            os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def kill_at(step, number):
    """At the `step`th time that the command opens, moves or removes something in `out`."""
    steps, out = count(), os.path.abspath("out")

    def hook(_, details):
        is_path = details and isinstance(details[0], str | os.PathLike)
        if is_path and os.path.abspath(details[0]).startswith(out) and next(steps) == step:
            os.kill(os.getpid(), number)

    return lambda: sys.addaudithook(hook)


def starve(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
