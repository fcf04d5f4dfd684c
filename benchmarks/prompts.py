"""Count the prompt tokens of each loading strategy, with a real tokenizer and no model.

    python benchmarks/prompts.py LIBRARY [LIBRARY ...]

Each case that expects one skill is run to the end by a stand-in that loads that skill and answers.
"""

import json
import sys
from dataclasses import replace
from functools import cache
from statistics import mean

import msgspec
from huggingface_hub import hf_hub_download
from tabulate import tabulate
from tokenizers import Tokenizer

from evalkit._util.waiting import wait_for
from evalkit.core.case import Case, Expect
from evalkit.core.messages import Call, Reply
from evalkit.core.usage import Usage
from evalkit.workflows.evaluate import evaluate
from evalkit.workflows.opening import open_project
from evalkit.workflows.options import Options

TOKENIZER = Tokenizer.from_file(hf_hub_download("ibm-granite/granite-3.3-2b-instruct", "tokenizer.json")).compile()


@cache
def tokens(text):
    return len(TOKENIZER.encode(text).ids)


class Counting:
    def __init__(self, wanted):
        self.wanted, self.picking, self.answering = wanted, [], []

    async def send(self, request):
        size = sum(tokens(message.text) for message in request.messages)
        size += tokens(msgspec.json.encode(request.tools).decode())
        last, usage = request.messages[-1], Usage(input=size)
        if last.role == "tool":
            self.answering.append(size)
            return Reply(text="Done.", usage=usage)
        self.picking.append(size)
        arguments = json.dumps({"name": self.wanted[last.text]})
        return Reply(calls=[Call(id="1", name="load_skill", arguments=arguments)], usage=usage)

    async def close(self):
        pass


rows = []
for library in sys.argv[1:]:
    for router in ("inline", "agent", "shortlist"):
        project = open_project(library, None, {"model": "none", "router": router, "full": True, "max_tokens": 10**10})
        wanted = {case.message: case.expected[0] for case in project.cases if len(case.expected) == 1}
        cases = [Case(id=str(n), query=q, expect=Expect(skills=[wanted[q]])) for n, q in enumerate(wanted)]
        wait_for(evaluate(replace(project, cases=cases), Options(backend=(model := Counting(wanted)))))
        rows.append(
            [project.root.name, len(project.library), len(cases), router, mean(model.picking), mean(model.answering)]
        )
print(tabulate(rows, ["library", "skills", "cases", "router", "to pick", "to answer"], floatfmt=",.0f"))
