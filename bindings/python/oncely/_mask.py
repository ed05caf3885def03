"""Snowflake IDs as opaque tokens."""

from __future__ import annotations

import os

from . import _native
from ._arguments import snowflake_id, text


class Masker:
    """Hides an ID's time, node and sequence under a secret key. It does not control access.

    `keys` has one key of 64 hex digits on each line. The first key is used for masking, and every
    key is tried for unmasking.
    """

    def __init__(self, keys: str) -> None:
        self._core = _native.Masker.parse(text("keys", keys))

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Masker:
        masker = cls.__new__(cls)
        masker._core = _native.Masker.open(text("path", os.fspath(path)))
        return masker

    @staticmethod
    def new_key() -> str:
        return _native.Masker.new_key()

    def mask(self, id: int | str) -> str:
        return self._core.mask(snowflake_id(id))

    def unmask(self, token: str) -> int:
        return self._core.unmask(text("token", token))
