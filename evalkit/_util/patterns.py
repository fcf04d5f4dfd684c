"""Match the regular expressions that people write, with a deadline.

A pattern such as `^(\\w+\\s?)+\\.$` can take years on one sentence, and Python cannot interrupt a match. So one small
helper process does the matching, and ends itself if a match takes too long.
"""

import atexit
import json
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress

from evalkit._util.errors import TrialError

SECONDS = 2

_MOST_TIMEOUTS = 3
"""After this many in a row, a pattern is refused at once, so that a thousand cases do not each wait for it."""

_HELPER = f"""
import faulthandler, json, re, sys
for line in sys.stdin:
    faulthandler.dump_traceback_later({SECONDS}, exit=True)
    found = re.search(*json.loads(line))
    faulthandler.cancel_dump_traceback_later()
    print(int(bool(found)), flush=True)
"""


class _Matcher:
    def __init__(self) -> None:
        self.timeouts: Counter[str] = Counter()
        self._helper: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def search(self, pattern: str, text: str, flags: int = 0) -> bool:
        """Whether `re.search` finds it."""
        with self._lock:
            if self.timeouts[pattern] < _MOST_TIMEOUTS:
                if answer := self._ask(json.dumps([pattern, text, int(flags)]).encode()):
                    del self.timeouts[pattern]
                    return answer == b"1"
                self._stop()
                self.timeouts[pattern] += 1
        raise TrialError(
            f"the pattern /{pattern}/ takes over {SECONDS} s to match. "
            "Take out a repeat inside a repeat, as in (a+)+, or make it possessive: (a++)+."
        )

    def _ask(self, question: bytes) -> bytes:
        if self._helper is None or self._helper.poll() is not None:
            pipe, command = subprocess.PIPE, [sys.executable, "-I", "-S", "-c", _HELPER]
            self._helper = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        assert self._helper.stdin and self._helper.stdout
        try:
            self._helper.stdin.write(question + b"\n")
            self._helper.stdin.flush()
            return self._helper.stdout.readline().strip()
        except BaseException:
            self._stop()  # or its late answer would be taken for the next question's
            raise

    def _stop(self) -> None:
        if self._helper:
            with suppress(OSError), self._helper:
                self._helper.kill()
        self._helper = None


_matcher = _Matcher()
search = _matcher.search
give_slow_patterns_another_chance = _matcher.timeouts.clear
