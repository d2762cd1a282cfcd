"""Values that an agent, a tool or a model might hand over, most of them at or just past some limit."""

import dataclasses
import enum
from collections import OrderedDict, defaultdict
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

from hypothesis import strategies as st


def nested(depth, wrap=lambda inner: [inner]):
    value = 1
    for _ in range(depth):
        value = wrap(value)
    return value


def circular():
    value = []
    value.append(value)
    return value


def refuse(*_):
    raise RuntimeError("This value will not be looked at.")


class Unprintable:
    __str__ = __repr__ = refuse


class PrintsSurrogate:
    __str__ = __repr__ = lambda self: "\ud800"


class PrintsNumber:
    __str__ = __repr__ = lambda self: 7


class UnprintableText(str):
    __str__ = __repr__ = __format__ = encode = refuse


class UnprintableNumber(int):
    __str__ = __repr__ = __format__ = refuse


class Unreadable(dict):
    keys = items = __iter__ = __len__ = refuse


class Incomparable:
    __eq__ = __ne__ = __bool__ = refuse
    __hash__ = None


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Box:
    inside: object


PLAIN = {
    "none": None,
    "false": False,
    "negative": -1,
    "fraction of one": 0.5,
    "largest float": 1.7e308,
    "past 64 bits": 2**64,
    "4,000 digits": 10**3999,
    "empty text": "",
    "control characters": "a\0b\x1b[2J\r\n\x7f\x9b\u202e\u2028\U0010ffff",
    "markup": "</pre><script>alert(1)</script>[/bold]{{ 1/0 }}{0}%s",
    "long text": "word " * 4_000,
    "odd keys": {"": 1, "type": "x", "kind": 2, "a.b": 3, "\0": 4, "items": 5},
    "wide": list(range(300)),
}
"""JSON data within every documented limit, which must come back just as it was."""

ODD = {
    **{f"{depth} lists deep": nested(depth) for depth in (95, 97, 98, 99, 100, 101, 5_000)},
    **{f"{depth} dicts deep": nested(depth, lambda inner: {"a": inner}) for depth in (96, 98, 99, 100)},
    "50 boxes deep": nested(50, Box),
    "circular": circular(),
    "nan": float("nan"),
    "infinity": float("inf"),
    "too many digits": 10**5000,
    "too long": "x" * 16_000_001,
    "surrogate": "a\ud800",
    "surrogate key": {"\udfff": 1},
    "keys that collide": {1: "a", "1": "b"},
    "key that is no text": {(1, 2): 1, None: 2},
    "bytes": b"\xff\0",
    "mixed set": {1, "a", None},
    "rich types": [Decimal("NaN"), Fraction(1, 3), Colour.RED, date.max, datetime.min.replace(tzinfo=UTC)],
    "longest timedelta": timedelta.max,
    "subclasses": [OrderedDict(a=1), defaultdict(list), UnprintableNumber(3)],
    "unprintable": Unprintable(),
    "unprintable key": {Unprintable(): 1},
    "unprintable text": UnprintableText("text"),
    "prints a surrogate": PrintsSurrogate(),
    "prints a number": PrintsNumber(),
    "unreadable": Unreadable(a=1),
    "incomparable": Incomparable(),
}
VALUES = PLAIN | ODD


class Held:
    """Keeps Hypothesis from printing or comparing a value that will not have it."""

    def __init__(self, value, name):
        self.value, self._name = value, name

    def __repr__(self):
        return self._name


def _in_list(items):
    return Held([item.value for item in items], repr(items))


def _in_dict(items):
    return Held({key: item.value for key, item in items.items()}, repr(items))


_text = st.text(st.characters(exclude_categories=()), max_size=20)
_scalars = st.one_of(st.integers(), st.floats(), _text).map(lambda value: Held(value, ascii(value)))
_listed = st.sampled_from([Held(value, f"<{name}>") for name, value in VALUES.items() if name != "too long"])
mixtures = st.recursive(
    _scalars | _listed,
    lambda inner: (
        st.lists(inner, max_size=3).map(_in_list) | st.dictionaries(_text, inner, max_size=3).map(_in_dict)
    ),
    max_leaves=4,
)
