"""A BERT or RoBERTa encoder in numpy, for models that are published with no ONNX file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.retrieval.vectors import Floats

FAMILIES = ("bert", "roberta", "xlm-roberta")


class Bert:
    def __init__(self, weights: Mapping[str, Floats], config: Mapping[str, Any]) -> None:
        self._weights = {
            name.removeprefix("bert.").removeprefix("roberta."): np.asarray(value, np.float32)
            for name, value in weights.items()
        }
        self._first_position = 0 if config["model_type"] == "bert" else config.get("pad_token_id", 1) + 1
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)

    def __call__(self, tokens: Sequence[int]) -> Floats:
        """One row for each token."""
        word, position, segment = (
            self._weights[f"embeddings.{kind}_embeddings.weight"] for kind in ("word", "position", "token_type")
        )
        state = self._norm(
            "embeddings", word[list(tokens)] + position[self._first_position :][: len(tokens)] + segment[0]
        )
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            state = self._add(f"{layer}.attention.output", state, self._attend(f"{layer}.attention.self", state))
            state = self._add(f"{layer}.output", state, _gelu(self._linear(f"{layer}.intermediate.dense", state)))
        return state

    def _attend(self, name: str, state: Floats) -> Floats:
        query, key, value = (
            self._linear(f"{name}.{part}", state).reshape(len(state), self._heads, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        logits = query @ key.swapaxes(1, 2) * query.shape[2] ** -0.5
        odds = np.exp(logits - logits.max(axis=2, keepdims=True))
        mixed: Floats = odds @ value / odds.sum(axis=2, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(state.shape)

    def _add(self, name: str, state: Floats, update: Floats) -> Floats:
        return self._norm(name, state + self._linear(f"{name}.dense", update))

    def _linear(self, name: str, state: Floats) -> Floats:
        weighted: Floats = state @ self._weights[f"{name}.weight"].T
        return weighted + self._weights[f"{name}.bias"]

    def _norm(self, name: str, state: Floats) -> Floats:
        centred = state - state.mean(axis=1, keepdims=True)
        scaled: Floats = centred / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + self._epsilon)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(x: Floats) -> Floats:
    """The tanh form, as numpy has no erf."""
    smooth: Floats = 0.5 * x * (1 + np.tanh(x * (0.7978845608 + 0.0356774081 * x * x)))
    return smooth
