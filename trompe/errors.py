"""The errors that the command line prints as a message, with no traceback."""

from importlib.util import find_spec


class TrompeError(Exception):
    """The work could not be done. The message names the cause and the fix."""

    exit_status = 1


class InputError(TrompeError, ValueError):
    """A spec, file or argument is wrong."""

    exit_status = 2


def require(extra: str, *modules: str) -> None:
    """Raises TrompeError, with the command that installs `extra`, if a module is missing."""
    for module in modules:
        if not find_spec(module):
            raise TrompeError(
                f"This needs {module}, which is not installed. Install trompe again with its extra "
                f'`{extra}`; in a clone of trompe, run `pip install ".[{extra}]"`.'
            )
