"""The `[retrieval]` table of the config."""

from pathlib import PureWindowsPath
from typing import Any

from msgspec import to_builtins

from evalkit._util.shapes import Shape


class Retrieval(Shape):
    bodies: bool = False
    """Match the words of each skill's body too, which a model does not see when it picks."""
    model: str | None = None
    """Embeddings: english, multilingual, a hub name, a folder, or a model of `base_url`. None picks by query."""
    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    query_prefix: str = ""
    skill_prefix: str = ""
    """For models that were trained with them, such as "query: " and "passage: " for E5."""

    def __post_init__(self) -> None:
        if self.base_url and not self.model:
            raise ValueError("an embeddings `base_url` needs a `model` beside it. Add the name that the server uses.")

    def identity(self, embeds: bool) -> dict[str, Any]:
        """The settings that change a ranking. Where a model is kept or served, and with what key, does not."""
        kept = ("bodies", "model", "query_prefix", "skill_prefix") if embeds else ("bodies",)
        given = {key: value for key, value in to_builtins(self).items() if key in kept}
        if "model" in given and is_folder(given["model"]):
            given["model"] = f"./{PureWindowsPath(given['model']).name}"
        return given


def is_folder(model: str) -> bool:
    """Only its spelling makes a name a path, or a folder called like a hub model could take its place."""
    return model.startswith((".", "~")) or bool(PureWindowsPath(model).root)
