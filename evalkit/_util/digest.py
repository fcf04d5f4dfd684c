"""A short hash of any data, the same on every machine."""

import hashlib

import msgspec

_encode = msgspec.json.Encoder(order="deterministic").encode


def digest(*parts: object, length: int = 16) -> str:
    return hashlib.sha256(_encode(parts)).hexdigest()[:length]
