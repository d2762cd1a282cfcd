"""Taking one guard out of Handrail, to show that the simulator notices.

A guard is a piece of a function's source. Taking it out compiles the module with that piece replaced, and gives
the function the new code for a while. No file is changed.
"""

import inspect
from contextlib import contextmanager
from functools import reduce
from importlib import import_module
from types import CodeType
from typing import NamedTuple


class Guard(NamedTuple):
    function: str
    """As `module:Class.method`, below `handrail`."""
    source: str
    without: str
    promise: str
    """What the simulator should find broken."""
    seed: int
    """A seed that finds it."""


GUARDS = {}


@contextmanager
def without(name):
    guard = GUARDS[name]
    module_name, _, qualified_name = guard.function.partition(":")
    module = import_module(f"handrail.{module_name}")
    function = inspect.unwrap(reduce(getattr, qualified_name.split("."), module))
    source = inspect.getsource(function)
    if source.count(guard.source) != 1:
        raise LookupError(
            f"{guard.function} no longer has `{guard.source}` once. If the guard {name} has moved or been "
            f"rewritten, say so in {__file__}."
        )
    weakened = inspect.getsource(module).replace(source, source.replace(guard.source, guard.without))
    whole = function.__code__
    function.__code__ = _find(compile(weakened, module.__file__, "exec"), qualified_name)
    try:
        yield
    finally:
        function.__code__ = whole


def _find(code, qualified_name):
    for name in qualified_name.split("."):
        code = next(
            inner for inner in code.co_consts if isinstance(inner, CodeType) and inner.co_name == name
        )
    return code
