"""A primary key for Django's models. docs/frameworks.md is its manual.

    class Order(models.Model):
        id = SnowflakeField(primary_key=True)
"""

from __future__ import annotations

import contextlib
import re
from typing import Any

from django.conf import settings
from django.core import checks
from django.core.exceptions import EmptyResultSet, ImproperlyConfigured, ValidationError
from django.core.signals import setting_changed
from django.db import models
from django.db.models.lookups import Exact
from django.views.decorators.debug import sensitive_variables

from ._django_attributes import IdAttribute, convert_foreign_keys
from ._django_saving import obey_forced_updates
from ._errors import InvalidArgumentError
from ._generators import Snowflake
from ._id import Id
from ._lazy import LazySnowflake, open_snowflake

__all__ = ["SnowflakeField", "next_id"]

_BIGINT = range(-2**63, 2**63)


def _open() -> Snowflake:
    setting = getattr(settings, "ONCELY", {})
    if not isinstance(setting, dict):
        raise ImproperlyConfigured('the setting ONCELY must be a dict, such as {"REGISTRY": URL}')
    options = {str(key).lower(): value for key, value in setting.items()}
    try:
        return open_snowflake(options.pop("registry", None), options,
                              'add ONCELY = {"REGISTRY": URL} to the settings')
    except (InvalidArgumentError, TypeError) as error:
        raise ImproperlyConfigured(f"the setting ONCELY or its variables: {error}") from error


def _new_generator() -> LazySnowflake:
    # An error report lists the variables of each frame, and the URL may hold a password.
    return LazySnowflake(sensitive_variables()(_open))


_ids = _new_generator()


def _check_setting(**details: object) -> list[checks.Warning]:
    setting = getattr(settings, "ONCELY", {})
    if not isinstance(setting, dict) or not any(
            re.search(r"://[^/?]*:[^/?]+@|password=", str(value)) for value in setting.values()):
        return []
    return [checks.Warning(
        "The setting ONCELY holds a password or token, which Django's error reports would show.",
        hint="Put it in a file, and add ?password_file=FILE to the URL.", id="oncely.W001")]


def _follow_setting(setting: str, **details: object) -> None:
    """Lets `override_settings` name another registry. The old generator closes once unused."""
    global _ids
    if setting == "ONCELY":
        _ids = _new_generator()


def next_id() -> Id:
    """Returns a new ID from this process's generator, which the first call opens."""
    return _ids.next()


def _no_id_yet() -> None:
    """Is the field's default. Django inserts a new object without first trying an UPDATE only if
    its key has a default. A default that minted would need a registry for every blank form.
    """


class SnowflakeField(models.Field):
    """A bigint primary key that gets a Snowflake ID when its object is first saved.

    This is no subclass of IntegerField, because serializers would then turn its `Id` into a number.
    """

    description = "Snowflake ID"
    descriptor_class = IdAttribute
    empty_strings_allowed = False
    default_error_messages = {"invalid": "“%(value)s” is not an ID, which is a 64-bit integer."}

    def __init__(self, *args: Any, **options: Any) -> None:
        if not options.setdefault("primary_key", True) or {"default", "db_default"} & set(options):
            raise TypeError("a SnowflakeField is always a primary key and takes no default; "
                            "refer to one with a ForeignKey")
        super().__init__(*args, **{"editable": False, **options, "blank": True},
                         default=_no_id_yet)

    def deconstruct(self) -> tuple[str, str, list[Any], dict[str, Any]]:
        name, path, args, options = super().deconstruct()
        del options["default"], options["blank"]
        if options.pop("editable", True):
            options["editable"] = True
        return name, path, args, options

    def contribute_to_class(self, cls: type[models.Model], *args: Any, **options: Any) -> None:
        super().contribute_to_class(cls, *args, **options)
        if not cls._meta.abstract:
            obey_forced_updates(cls, self.attname)

    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def get_pk_value_on_save(self, instance: models.Model) -> Id:
        new_id = next_id()
        # A loaded object whose key was cleared is new too, and must not overwrite any row.
        instance._state.adding = True
        return new_id

    def to_python(self, value: Any) -> Id | None:
        with contextlib.suppress(TypeError, ValueError):
            key = self.get_prep_value(value)
            if key is None or int(key) in _BIGINT:
                return key
        raise ValidationError(self.error_messages["invalid"], code="invalid",
                              params={"value": value})

    def get_prep_value(self, value: Any) -> Id | None:
        # Django matches this result with loaded keys, as in `add` and `prefetch_related`. So it has
        # to be an Id, and only `get_db_prep_value` may make an int.
        value = super().get_prep_value(value)
        return None if value is None else Id(value)

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        if value is None or hasattr(value, "as_sql"):
            return value
        number = int(Id(value))
        if prepared and number not in _BIGINT and connection.vendor == "sqlite":
            # SQLite takes no such int, but this float compares with every key as the int would.
            return 1e19 if number > 0 else -1e19
        return number

    def from_db_value(self, value: Any, expression: object, connection: object) -> Id | None:
        return None if value is None else Id(int(value))


class _Exact(Exact):
    def process_rhs(self, compiler: object, connection: object) -> Any:
        # PostgreSQL would read the whole table to look for a number that is no bigint.
        if isinstance(self.rhs, Id) and int(self.rhs) not in _BIGINT:
            raise EmptyResultSet
        return super().process_rhs(compiler, connection)


SnowflakeField.register_lookup(_Exact)
checks.register(_check_setting, checks.Tags.security)
setting_changed.connect(_follow_setting)
convert_foreign_keys(SnowflakeField)
