"""Find an embedding model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalkit._util.errors import InputError
from evalkit.config.retrieval import is_folder

ALIASES = {
    "english": "Xenova/all-MiniLM-L6-v2",
    "multilingual": "ibm-granite/granite-embedding-107m-multilingual",
}
POOLING, LIMITS = "1_Pooling/config.json", "sentence_bert_config.json"

_ONNX, _TENSORS = ("onnx/model.onnx", "model.onnx"), ("model.safetensors",)
_ALWAYS = ("config.json", "tokenizer.json")


def model_folder(model: str, root: Path, offline: bool) -> Path:
    folder = root / Path(model).expanduser() if is_folder(model) else _fetched(ALIASES.get(model, model), offline)
    if not weights_file(folder):
        raise InputError(
            f"the embedding model {model!r} lacks config.json, tokenizer.json, or weights in model.onnx, "
            "onnx/model.onnx or model.safetensors. Correct `model` under [retrieval]."
        )
    return folder


def weights_file(folder: Path) -> Path | None:
    """None unless the folder holds a whole model."""
    if not all((folder / name).is_file() for name in _ALWAYS):
        return None
    return next((folder / name for name in _weights_names(folder) if (folder / name).is_file()), None)


def config_in(folder: Path, name: str = "config.json") -> dict[str, Any]:
    try:
        return dict(json.loads((folder / name).read_bytes()))
    except FileNotFoundError:
        return {}
    except ValueError, TypeError:
        raise InputError("is not a JSON object. Fetch the model again.", str(folder / name)) from None


def is_static(folder: Path) -> bool:
    return config_in(folder).get("model_type") == "model2vec"


def _weights_names(folder: Path) -> tuple[str, ...]:
    return _TENSORS if is_static(folder) else _ONNX + _TENSORS


def _fetched(model: str, offline: bool) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    name, _, revision = model.partition("@")
    with suppress(ValueError):
        config = try_to_load_from_cache(name, "config.json", revision=revision or None)
        if isinstance(config, str) and weights_file(Path(config).parent):
            return Path(config).parent
    if offline:
        raise InputError(f"the embedding model {name!r} is not downloaded yet. Run once without --offline.")
    print(f"evalkit: downloading the embedding model {name!r}, once.", file=sys.stderr)
    try:
        folder = Path(snapshot_download(name, revision=revision or None, allow_patterns=[*_ALWAYS, POOLING, LIMITS]))
        for weights in _weights_names(folder):
            if not weights_file(folder):
                snapshot_download(name, revision=revision or None, allow_patterns=[weights, f"{weights}_data"])
    # The hub's client lets through the errors of whichever HTTP library it uses.
    except Exception as error:
        seen = f"{type(error).__name__}: {' '.join(str(error).split())[:160]}"
        raise InputError(
            f"cannot download the embedding model {name!r} ({seen}). Check the name and the network, set HF_ENDPOINT "
            'to a mirror, or give a folder as `model = "./PATH"` under [retrieval]. `lexical` needs no download.'
        ) from None
    return folder
