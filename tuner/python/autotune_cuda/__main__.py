"""The `autotune` command, which also runs as `python -m autotune_cuda`."""

import os
import signal
import sys
from typing import NoReturn

from autotune_cuda._program import environment, program


def main() -> NoReturn:
    # Python ignores these two, and a program under `autotune run` would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program(), [str(program()), *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
