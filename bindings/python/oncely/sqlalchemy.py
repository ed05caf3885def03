"""A column type and a default for SQLAlchemy. docs/frameworks.md is their manual.

    Column("id", SnowflakeType, primary_key=True, default=next_id)
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sqlalchemy.types import UserDefinedType

from ._id import Id
from ._lazy import LazySnowflake, open_snowflake

__all__ = ["SnowflakeType", "configure", "next_id"]

_ids: LazySnowflake


def configure(registry: str | None = None, **options: Any) -> None:
    """Gives `next_id` the arguments of `oncely.Snowflake`, and opens nothing yet.

    Without a registry, the generator is opened as by `Snowflake.from_environment`. A generator from
    before this call closes once no thread uses it.
    """
    global _ids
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


configure()
