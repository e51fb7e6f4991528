import sys


class Error(Exception):
    """The base of autotune's exceptions. Each has the message that the command would print."""


class Refusal(Error):
    """The answer is no, as when the baseline faults."""


class BadInput(Error, ValueError):
    """A spec, a source file, a size or an option is wrong."""


class Unavailable(Error):
    """There is no usable GPU or CUDA Toolkit."""


def error_of(status: int, message: str) -> Error:
    """Returns the exception that stands for one of the command's exit statuses."""
    return {1: Refusal, 2: BadInput, 3: Unavailable}.get(status, Error)(message)


def warn(text: str) -> None:
    """Prints a warning as the command does."""
    print("autotune: warning:", text, file=sys.stderr)
