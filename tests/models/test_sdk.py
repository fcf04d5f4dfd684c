"""An SDK's typed API is not imported for evalkit's sake, and still works for the user's own code."""

import subprocess
import sys

import pytest
from providers import Anthropic, OpenAI, environment

from conftest import KEY

PROGRAM = """
import sys
import evalkit

assert evalkit.run().exit_code == 0
assert sys.get_lazy_imports() == "normal" and sys.get_lazy_imports_filter() is None
import {package} as sdk

before = len(sys.modules)
for name in sdk.types.__dict__.copy():
    getattr(sdk.types, name)
assert len(sys.modules) > before + 100
text = dict(type="text", text="hello")
asked = dict(model="{model}", max_tokens=999, system=[text], messages=[dict(role="user", content=[text])])
assert {reply}
"""


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports came with Python 3.15: see `dev.py newest`")
@pytest.mark.parametrize(
    ("provider", "package", "reply"),
    [
        (Anthropic(), "anthropic", "sdk.Anthropic().messages.create(**asked).content[-1].text"),
        (OpenAI(), "openai", "sdk.OpenAI().responses.create(model=asked['model'], input='hello').output_text"),
    ],
    ids=["anthropic", "openai"],
)
def test_the_typed_api_waits_until_it_is_used(project, server, monkeypatch, provider, package, reply):
    monkeypatch.delenv("OPENAI_BASE_URL")
    for name, value in environment(provider, server, KEY).items():
        monkeypatch.setenv(name, value)
    project.fill().config(f'model = "{provider.model}"\n{provider.config}\n')
    program = PROGRAM.format(package=package, model=provider.model, reply=reply)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
