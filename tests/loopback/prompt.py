"""A request as the model would see it: a flat list of units, each checked, counted and hashed once."""

import base64
import hashlib
import json
import marshal
from dataclasses import dataclass, field

MEMO_ENTRIES = 20_000


def four_bytes_a_token(text):
    return (len(text.encode()) + 3) // 4


def digest(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).digest()[:12]


def extend(prefix, unit):
    return hashlib.sha256(prefix + unit.digest).digest()[:12]


def seal(**claims):
    """A signature that carries its own claims, so that any server can verify it."""
    return base64.b64encode(b"loopback:" + json.dumps(claims).encode()).decode()


def unseal(signature):
    """The claims of one of our signatures, or None for anybody else's."""
    if not (signature or "").startswith("bG9vcGJhY2s6"):
        return None
    try:
        return json.loads(base64.b64decode(signature.replace("-", "+").replace("_", "/"))[9:])
    except ValueError:
        return None


@dataclass(frozen=True)
class Unit:
    role: str
    kind: str
    digest: bytes
    tokens: int
    text: str = ""
    images: tuple = ()
    source: dict = field(default_factory=dict, repr=False)
    markers: tuple = ()
    claims: dict | None = None


@dataclass
class Prompt:
    head: list
    units: list
    # The hash that new reasoning is bound to, and the reasoning that it follows.
    prefix: bytes = b""
    last_thought: str | None = None
    dropped: list = field(default_factory=list)

    @property
    def tokens(self):
        return sum(unit.tokens for unit in self.head + self.units)

    @property
    def images(self):
        return [image for unit in self.units for image in unit.images]

    @property
    def text(self):
        return "\n".join(unit.text for unit in self.head + self.units if unit.text)


class Reader:
    """Remembers what each message came to, since every turn sends all the earlier ones again."""

    def __init__(self, count_text):
        self.count_text = count_text
        self._memo = {}

    def once(self, read, value, path, *settings):
        # Version 2 of marshal writes no back-references, so equal values give equal bytes.
        key = (read, settings, hashlib.sha256(marshal.dumps(value, 2)).digest())
        found = self._memo.get(key)
        if found is None:
            if len(self._memo) > MEMO_ENTRIES:
                self._memo.clear()
            found = self._memo[key] = read(self, value, path, *settings)
        return found

    def unit(self, role, kind, source, text, *, images=(), extra_tokens=0, identity=None, **rest):
        tokens = (self.count_text(text) if text else 0) + extra_tokens
        identity = {key: value for key, value in source.items() if value is not None} if identity is None else identity
        return Unit(role, kind, digest(role, identity), tokens, text, tuple(images), source, **rest)
