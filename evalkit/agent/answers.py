"""Read the JSON object that a model was asked for, from a server that may not have held it to the schema."""

import json
import re
from typing import Any

from evalkit.core.messages import without_reasoning
from evalkit.scoring.output import as_json

_OPENING = re.compile(r'\{\s*"')
_REASONING_TAGS = ("think", "thinking", "thought", "reasoning")


def object_in(text: str, key: str) -> dict[str, Any] | None:
    """The object may stand in a code fence, beside a sentence or after a reasoning block.

    Among sentences it is known by `key`. Two that differ are no answer: one may be quoted from the material.
    """
    text = without_reasoning(text, _REASONING_TAGS)
    if isinstance(whole := as_json(text), dict):
        return whole
    found, position, decode = [], 0, json.JSONDecoder().raw_decode
    while opening := _OPENING.search(text, position):
        try:
            position = decode(text, opening.start())[1]
        except json.JSONDecodeError as error:
            position = max(error.pos, opening.end())
        except ValueError, RecursionError:
            return None
        else:
            # That decoder finds the end, but lets through what cannot be stored, such as half a surrogate pair.
            if isinstance(value := as_json(text[opening.start() : position]), dict) and key in value:
                found.append(value)
    return found[0] if found and all(each == found[0] for each in found) else None
