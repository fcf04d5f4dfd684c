"""An embedding model on this machine: ONNX, a BERT in safetensors, or a static table."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from evalkit._util.digest import digest
from evalkit._util.errors import InputError
from evalkit.retrieval import hub
from evalkit.retrieval.bert import FAMILIES, Bert
from evalkit.retrieval.vectors import Floats

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

EXTRA = ("huggingface_hub", "ml_dtypes", "onnxruntime", "safetensors", "threadpoolctl", "tokenizers")

_MOST_TOKENS = 256

_Network = Callable[[Sequence[int]], Floats]
"""From tokens to the rows that are pooled."""


class LocalModel:
    """The weights are read only once a vector is missing from the cache."""

    def __init__(self, model: str, root: Path, offline: bool) -> None:
        if absent := [package for package in EXTRA if not find_spec(package)]:
            raise InputError(
                f"the hybrid router needs {', '.join(absent)}. On Python 3.14, install evalkit with its extra, as in "
                "`pip install '.[hybrid]'`, or set an embeddings `base_url` and `model` under [retrieval]."
            )
        self._model, self._folder = model, hub.model_folder(model, root, offline)
        self._weights = hub.weights_file(self._folder) or self._folder
        self._static = hub.is_static(self._folder)
        self._busy = Lock()
        # A hub folder is named by its commit, but the user's own may be overwritten.
        stat = self._weights.stat()
        written = 0 if self._folder.parent.name == "snapshots" else stat.st_mtime_ns
        self.name = digest(model, self._folder.name, self._weights.name, stat.st_size, written)

    async def embed(self, texts: Sequence[str]) -> list[Floats]:
        return await asyncio.to_thread(self._embed, texts)

    def reads(self, sample: str) -> bool:
        with self._usable():
            return "".join(self._tokenizer.decode(self._tokenizer.encode(sample)).split()) == sample

    def _embed(self, texts: Sequence[str]) -> list[Floats]:
        # One text at a time: that is no slower on a CPU, and no vector depends on what it was padded to match.
        with self._busy, self._usable():
            tokens = [self._tokenizer.encode(text, add_special_tokens=not self._static).ids for text in texts]
            return [self._network(each or [0])[self._pooled].mean(axis=0, dtype=np.float32) for each in tokens]

    @contextmanager
    def _usable(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        # None of these libraries has a root exception.
        except Exception as error:
            raise InputError(
                f"cannot run the embedding model {self._model!r} ({type(error).__name__}: {str(error)[:160]}). "
                f"Fetch it again into {self._folder}, or choose another `model` under [retrieval]."
            ) from None

    @cached_property
    def _pooled(self) -> slice:
        return slice(1 if hub.config_in(self._folder, hub.POOLING).get("pooling_mode_cls_token") else None)

    @cached_property
    def _tokenizer(self) -> CompiledTokenizer:
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(self._folder / "tokenizer.json")
        limit = hub.config_in(self._folder, hub.LIMITS).get("max_seq_length") or _MOST_TOKENS
        tokenizer.padding, tokenizer.truncation = None, Truncation(min(limit, _MOST_TOKENS))
        return tokenizer.compile()

    @cached_property
    def _network(self) -> _Network:
        if self._weights.suffix == ".onnx":
            return _onnx(self._weights)
        import ml_dtypes  # noqa: F401  # importing it teaches numpy bfloat16
        from safetensors.numpy import load_file

        config = hub.config_in(self._folder)
        if self._static:
            return _static(load_file(self._weights))
        if config.get("model_type") in FAMILIES and config.get("hidden_act") == "gelu":
            return _on_one_thread(Bert(load_file(self._weights), config))
        raise InputError(
            f"the embedding model {self._model!r} is a {config.get('model_type')} with no ONNX file. "
            "Choose one that has onnx/model.onnx, a BERT or RoBERTa, or a Model2Vec model."
        )


def _onnx(file: Path) -> _Network:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Threads that spin between short texts would take the cores from everything else.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
    inputs = [each.name for each in session.get_inputs()]
    outputs = [each.name for each in session.get_outputs()]
    output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def run(tokens: Sequence[int]) -> Floats:
        ids = np.array([tokens], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        rows: Floats = np.atleast_2d(session.run([output], {name: given[name] for name in inputs})[0][0])
        return rows

    return run


def _on_one_thread(network: _Network) -> _Network:
    """The matrices are small, and on a busy machine BLAS's threads spend far longer waiting for each other."""
    from threadpoolctl import ThreadpoolController

    limited: _Network = ThreadpoolController().wrap(limits=1, user_api="blas")(network)
    return limited


def _static(tensors: dict[str, Floats]) -> _Network:
    table = tensors["embeddings"]
    rows = tensors.get("mapping", np.arange(len(table))).astype(int)
    weights = tensors.get("weights", np.ones(len(rows), np.float32))
    return lambda tokens: table[rows[list(tokens)]] * weights[list(tokens), None]
