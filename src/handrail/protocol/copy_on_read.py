"""A dict that copies each value on first use, so that a turn pays only for what it reads."""

from collections.abc import Iterator
from typing import Any, Self

from handrail.protocol.data import copy_json


class CopyOnReadDict(dict[str, Any]):
    """Starts by sharing the values of `lender`. `used` lists the keys that may have changed since.

    It is a real dict, because agents hand it to `json`, Pydantic and templates.
    """

    __slots__ = ("used",)

    def __init__(self, lender: Any = ()) -> None:
        dict.__init__(self, lender)
        self.used: dict[str, None] = {}

    def _use(self, key: str) -> None:
        if key not in self.used:
            self.used[key] = None
            if key in self:
                super().__setitem__(key, copy_json(super().__getitem__(key)))

    def _use_all(self) -> None:
        for key in list(self):
            self._use(key)

    def __getitem__(self, key: str) -> Any:
        self._use(key)
        return super().__getitem__(key)

    def __setitem__(self, key: str, value: Any) -> None:
        self.used[key] = None
        super().__setitem__(key, value)

    def __delitem__(self, key: str) -> None:
        self.used[key] = None
        super().__delitem__(key)

    def __iter__(self) -> Iterator[str]:
        # Having this method makes `dict(x)`, `{**x}`, `|` and `copy()` read through `__getitem__`.
        return super().__iter__()

    def __ior__(self, other: Any) -> Self:  # type: ignore[override,misc]
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def get(self, key: str, default: Any = None) -> Any:
        self._use(key)
        return super().get(key, default)

    def setdefault(self, key: str, default: Any = None) -> Any:
        self._use(key)
        return super().setdefault(key, default)

    def pop(self, key: str, *default: Any) -> Any:
        self._use(key)
        return super().pop(key, *default)

    def update(self, *others: Any, **fields: Any) -> None:
        for key, value in dict(*others, **fields).items():
            self[key] = value

    def items(self) -> Any:
        self._use_all()
        return super().items()

    def values(self) -> Any:
        self._use_all()
        return super().values()

    def popitem(self) -> tuple[str, Any]:
        self._use_all()
        return super().popitem()

    def clear(self) -> None:
        self.used.update(dict.fromkeys(self))
        super().clear()
