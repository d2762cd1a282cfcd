"""Finding a user's coordinator from `MODULE:ATTRIBUTE`."""

import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

from handrail.protocol.errors import InputError
from handrail.runtime.coordinator import Coordinator
from handrail.text import failures


def load_app(name: str) -> Coordinator:
    """The attribute is a coordinator, or a function without arguments that returns one."""
    app = load_attribute(name, "app", call=True)
    if not isinstance(app, Coordinator):
        raise InputError(f"The app {name} is a {type(app).__name__}, not a Coordinator.")
    return app


def load_attribute(name: str, option: str, *, call: bool = False) -> object:
    """`MODULE` is found from the current folder, or is the path of a `.py` file.

    With `call`, a function stands for what it returns.
    """
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise InputError(f"--{option} needs the form MODULE:ATTRIBUTE, such as desk:{option}, not {name!r}.")
    folder = Path.cwd()
    file = Path(module) if module.endswith(".py") else None
    if file:
        folder, module = file.absolute().parent, file.stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        found: object = reduce(getattr, attribute.split("."), import_module(module))
        return found() if call and callable(found) else found
    except Exception as error:
        cause = f"there is no file {file}." if file and not file.exists() else failures.describe(error)
        raise InputError(f"Cannot load the {option} {name}: {cause}") from error
