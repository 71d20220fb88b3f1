"""The error for a version of an SDK in which something that `wrap` relies on is not as it was."""

import sys

from snapframes.errors import InputError


def unsupported(package: str, lack: str) -> InputError:
    version = getattr(sys.modules.get(package), "__version__", "")
    return InputError(
        f"this version of {package} ({version or 'unknown'}) cannot be wrapped, as {lack}; "
        "install another, or call Compactor.compact before each request"
    )
