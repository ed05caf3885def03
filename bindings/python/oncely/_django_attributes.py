"""Makes a model's attributes hold an Id even when the program assigns an int.

Without this, `Line.objects.create(order_id=pk)` with the int from a URL would put a number in JSON.
"""

from __future__ import annotations

from typing import Any

from django.apps import apps
from django.db import models
from django.db.models.fields.related import lazy_related_operation
from django.db.models.fields.related_descriptors import ForeignKeyDeferredAttribute
from django.db.models.query_utils import DeferredAttribute
from django.db.models.signals import class_prepared

from ._id import converted


class IdAttribute(DeferredAttribute):
    def __set__(self, instance: models.Model, value: Any) -> None:
        instance.__dict__[self.field.attname] = converted(value)


class _ForeignIdAttribute(ForeignKeyDeferredAttribute):
    def __set__(self, instance: models.Model, value: Any) -> None:
        super().__set__(instance, converted(value))


def convert_foreign_keys(target_type: type[models.Field]) -> None:
    """Converts each foreign key that leads to a `target_type`, in present and future models."""

    def follow(*path: models.Field) -> None:
        """`path` starts with a foreign key, and each of its fields refers to the next."""
        key, last = path[0], path[-1]

        def when_loaded(model: object, related: type[models.Model]) -> None:
            target = related._meta.pk
            # A key may refer to another column, and faulty models may refer in a circle.
            if last.to_fields[0] in (None, target.name) and target not in path:
                follow(*path, target)

        if isinstance(last, models.ForeignKey):
            lazy_related_operation(when_loaded, last.model, last.remote_field.model)
        elif isinstance(last, target_type) and key.descriptor_class is ForeignKeyDeferredAttribute:
            setattr(key.model, key.attname, _ForeignIdAttribute(key))
            # A Subquery that selects the key asks only the key to convert, and not its target.
            key.from_db_value = last.from_db_value

    def convert(sender: type[models.Model], **details: object) -> None:
        if sender._meta.apps is apps:  # the models of a migration may refer to absent ones
            for field in sender._meta.local_fields:
                if isinstance(field, models.ForeignKey):
                    follow(field)

    class_prepared.connect(convert, weak=False)
    for app_models in list(apps.all_models.values()):
        for model in list(app_models.values()):
            convert(model)
