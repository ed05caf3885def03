"""A column type and a default for SQLAlchemy. docs/frameworks.md is their manual.

    Column("id", SnowflakeType, primary_key=True, default=next_id)
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sqlalchemy import event
from sqlalchemy.orm import ColumnProperty
from sqlalchemy.types import NullType, UserDefinedType

from ._id import Id, converted
from ._lazy import LazySnowflake, open_snowflake
from ._options import check_snowflake_keywords

__all__ = ["SnowflakeType", "configure", "next_id"]

_ids: LazySnowflake


def configure(registry: str | None = None, **options: Any) -> None:
    """Gives `next_id` the arguments of `oncely.Snowflake`, and opens nothing yet.

    Without a registry, the generator is opened as by `Snowflake.from_environment`. A generator from
    before this call closes once no thread uses it.
    """
    global _ids
    check_snowflake_keywords(options)
    _ids = LazySnowflake(
        lambda: open_snowflake(registry, options, "call oncely.sqlalchemy.configure(URL)"))


def next_id() -> Id:
    """Returns a new ID from this process's generator, which the first call opens."""
    return _ids.next()


class SnowflakeType(UserDefinedType):
    """A BIGINT column that accepts an int or a string of digits, and returns an `Id`.

    This is not built on BigInteger. Alembic leaves the default out of a migration, and SQLAlchemy
    makes an integer key without a default into a BIGSERIAL, whose numbers no registry knows of.
    """

    cache_ok = True

    @property
    def python_type(self) -> type[Id]:
        return Id

    def get_col_spec(self, **details: object) -> str:
        return "BIGINT"

    def bind_processor(self, dialect: object) -> Callable[[Any], int | None]:
        return lambda value: None if value is None else int(Id(value))

    def literal_processor(self, dialect: object) -> Callable[[Any], str]:
        return lambda value: "NULL" if value is None else str(Id(value))

    def result_processor(self, dialect: object, coltype: object) -> Callable[[Any], Id | None]:
        return lambda value: None if value is None else Id(int(value))


def _convert_attribute(model: type, name: str, attribute: Any) -> None:
    """Makes the attribute of a SnowflakeType column hold an Id, even when it is given an int.

    An int hashes unlike its Id, so a session would hold two objects for one row.
    """
    if not isinstance(attribute.comparator, ColumnProperty.Comparator):
        return
    column = attribute.property.columns[0]

    def convert(instance: object, value: Any, *details: object) -> Any:
        return converted(value) if isinstance(column.type, SnowflakeType) else value

    def convert_default(mapper: object, connection: object, state: Any) -> None:
        if name in state.dict:
            state.dict[name] = convert(state, state.dict[name])

    # A foreign key has the NullType until the table that it refers to is defined.
    if isinstance(column.type, (SnowflakeType, NullType)):
        event.listen(attribute, "set", convert, retval=True)
        # A default such as `ids.next` gives an int, which SQLAlchemy stores without a set event.
        event.listen(model, "after_insert", convert_default, raw=True)


event.listen(object, "attribute_instrument", _convert_attribute, propagate=True)
configure()
