"""The error for a framework that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from snapframes.errors import SnapframesError


class MissingExtraError(SnapframesError, ImportError):
    """An integration was imported without its framework."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(f"this integration needs: pip install 'snapframes[{extra}]' ({error})") from error
