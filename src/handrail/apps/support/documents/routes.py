"""A folder's routes: from its routes file, or else one for each subfolder."""

import glob
import tomllib
from dataclasses import dataclass

from pydantic import BaseModel, Field, ValidationError

from handrail import InputError, Router
from handrail.apps.support.documents.folder import ROUTES_FILE
from handrail.apps.support.documents.index import Index, is_within
from handrail.apps.support.documents.passages import excerpts
from handrail.files.tables import read_text

_EXAMPLES = 150  # about how many of each route's passages become examples for the router


class _Route(BaseModel, extra="forbid"):
    docs: list[str] = []
    examples: list[str] = []


class _RoutesFile(BaseModel, extra="forbid"):
    routes: dict[str, _Route] = Field(min_length=1)
    unknown: list[str] = []


@dataclass(frozen=True)
class Routes:
    """`docs` has the patterns of each route's documents."""

    router: Router
    docs: dict[str, list[str]]


def load_routes(index: Index) -> Routes:
    declared = _from_file(index) or _from_subfolders(index)
    docs = {name: route.docs or [name] for name, route in declared.routes.items()}
    examples = {}
    for name, route in declared.routes.items():
        if not (from_documents := _examples(index, docs[name])):
            raise InputError(f"The route {name} in {index.folder / ROUTES_FILE} matches no document.")
        examples[name] = route.examples + from_documents
    # What belongs to no route may bear on any of them.
    routed = [pattern for patterns in docs.values() for pattern in patterns]
    shared = [
        glob.escape(doc) for doc in sorted({p.doc for p in index.passages}) if not is_within(doc, routed)
    ]
    # A router may not share its name with a route, and a subfolder may well be called "router".
    router = Router(examples, declared.unknown, name="the support desk's router")
    return Routes(router, {name: own + shared for name, own in docs.items()})


def _from_file(index: Index) -> _RoutesFile | None:
    path = index.folder / ROUTES_FILE
    if not path.is_file() or any(skipped.doc == ROUTES_FILE for skipped in index.skipped):
        return None
    try:
        return _RoutesFile.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{path} does not describe routes: {place}: {first['msg']}.") from error


def _from_subfolders(index: Index) -> _RoutesFile:
    names = sorted({passage.doc.split("/")[0] for passage in index.passages if "/" in passage.doc})
    if not names:
        raise InputError(
            f"{index.folder} has no routes. Sort its documents into subfolders, add a {ROUTES_FILE}, "
            "or use another flow."
        )
    return _RoutesFile(routes={name: _Route() for name in names})


def _examples(index: Index, patterns: list[str]) -> list[str]:
    """Headings and sentences, spread evenly over the route's documents."""
    passages = [passage for passage in index.passages if is_within(passage.doc, patterns)]
    passages = passages[:: max(1, len(passages) // _EXAMPLES)]
    texts = [p.heading.replace(" > ", ": ") for p in passages] + [excerpts(p)[0].reading for p in passages]
    return list(dict.fromkeys(text[:200] for text in texts if any(map(str.isalpha, text))))
