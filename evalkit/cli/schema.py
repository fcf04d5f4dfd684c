"""`evalkit schema`."""

from argparse import ArgumentParser, Namespace

import msgspec

from evalkit.core.case import Suite


def arguments(parser: ArgumentParser) -> None:
    pass


def main(args: Namespace) -> int:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Suite)}
    print(msgspec.json.format(msgspec.json.encode(schema).decode()))
    return 0
