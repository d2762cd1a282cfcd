"""Optional parts of Handrail, and what to say when one is not installed.

There are two distributions of this source. `handrail` brings the libraries of its models, applications and
connectors. `handrail-slim` leaves them to its extra "full". Both have all the other extras.
"""

from importlib.util import find_spec

from handrail.protocol.errors import InputError

FULL = "full"


def require(extra: str, *modules: str) -> None:
    """Raise one line with the install command unless `modules`, which the extra brings, are all there."""
    for module in modules:
        if not _installed(module):
            raise InputError(_advice(extra, module))


def advice_for(error: BaseException) -> str | None:
    """What to install, if this error is Handrail's own import of a library that the slim install lacks."""
    if not isinstance(error, ModuleNotFoundError) or _distribution() != "handrail-slim":
        return None
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    if frame and frame.tb_frame.f_globals.get("__name__", "").startswith("handrail."):
        return _advice(FULL, str(error.name))
    return None


def version() -> str:
    from importlib import metadata  # slow to import, and seldom needed

    return metadata.version(_distribution())


def _advice(extra: str, module: str) -> str:
    folder = "./packaging/slim" if _distribution() == "handrail-slim" else "."
    return (
        f'This needs the extra "{extra}" ({module} is not installed). '
        f'In a clone of Handrail, run: pip install "{folder}[{extra}]"'
    )


def _distribution() -> str:
    from importlib import metadata

    return "handrail-slim" if any(metadata.distributions(name="handrail-slim")) else "handrail"


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # the parent of a dotted name
        return False
