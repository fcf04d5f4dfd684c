"""Each stored format has a version, which is checked before the body is read."""

import msgspec

from evalkit._util.errors import InputError


class _Versioned(msgspec.Struct):
    format: int


def version_of(text: str | bytes, newest: int, file: str, remedy: str) -> int:
    version = decode(text, _Versioned, file, remedy).format
    if version > newest:
        raise InputError(f"format {version} is newer than this evalkit reads. Upgrade evalkit.", file)
    return version


def decode[T](text: str | bytes, shape: type[T], file: str, remedy: str) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"cannot be read ({error}). {remedy}", file) from None
