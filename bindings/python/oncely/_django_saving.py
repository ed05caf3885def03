"""Makes `save(update_fields=...)` and `save(force_update=True)` update a row or fail.

Django inserts every new object whose key has a default, even when it is told to update.
"""

from __future__ import annotations

from typing import Any


def obey_forced_updates(model: Any, key: str) -> None:
    """Wraps the model's `save_base`, because no signal or method of a field sees `force_update`."""
    own = vars(model).get("save_base")

    def save_base(self: Any, *args: Any, **options: Any) -> Any:
        save = own.__get__(self) if own else super(model, self).save_base
        if not (options.get("force_update") or options.get("update_fields")):
            return save(*args, **options)
        if self.pk is None and getattr(self, key) is None:
            raise ValueError("Cannot force an update in save() with no primary key.")
        adding, self._state.adding = self._state.adding, False
        try:
            return save(*args, **options)
        except BaseException:
            self._state.adding = adding  # or else a later plain save could overwrite a row
            raise

    setattr(save_base, "alters_data", True)
    model.save_base = save_base
