"""A Pydantic model as data that it can read back, without importing Pydantic."""

from functools import lru_cache
from typing import Any


def dump_model(model: Any) -> Any:
    """A field dumped under an alias that is only for output would be lost when the model is read back."""
    kind: type = type(model)
    if _has_one_way_alias(kind):
        return _keyed_as_read(model, model.model_dump(by_alias=False))
    return model.model_dump(by_alias=True)


@lru_cache(maxsize=1024)
def _has_one_way_alias(kind: type) -> bool:
    def found_in(schema: object) -> bool:
        if isinstance(schema, dict):
            one_way = schema.get("serialization_alias") != schema.get("validation_alias")
            return one_way or any(map(found_in, schema.values()))
        return isinstance(schema, list | tuple) and any(map(found_in, schema))

    return found_in(getattr(kind, "__pydantic_core_schema__", None))


def _keyed_as_read(value: Any, dumped: Any) -> Any:
    """`dumped` is `value` by field names. A field that is read from a plain alias gets that key."""
    if getattr(value, "__pydantic_root_model__", False):
        return _keyed_as_read(value.root, dumped)
    if isinstance(dumped, list | tuple) and isinstance(value, list | tuple) and len(value) == len(dumped):
        return list(map(_keyed_as_read, value, dumped))
    if not isinstance(dumped, dict):
        return dumped
    fields, keyed = getattr(type(value), "__pydantic_fields__", {}), {}
    for name, item in dumped.items():
        alias = getattr(fields.get(name), "validation_alias", None)
        part = value.get(name) if isinstance(value, dict) else getattr(value, str(name), None)
        keyed[alias if isinstance(alias, str) else name] = _keyed_as_read(part, item)
    return keyed
