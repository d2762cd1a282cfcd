"""Optional parts of Handrail, and what to say when one is not installed."""

from importlib.util import find_spec

from handrail.protocol.errors import InputError


def require(extra: str, *modules: str) -> None:
    """Raise one line with the install command unless `modules`, which the extra brings, are all there."""
    for module in modules:
        if not _installed(module):
            raise InputError(
                f'This needs the extra "{extra}" ({module} is not installed). '
                f'In a clone of Handrail, run: pip install ".[{extra}]"'
            )


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # the parent of a dotted name
        return False
