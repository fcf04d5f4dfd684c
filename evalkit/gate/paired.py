"""The test of an edit: rerun the cases of every suspicion that is still open, until each is dropped or proved."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from math import log

from evalkit.gate.effort import Scope
from evalkit.gate.subjects import Played, Subject, Table, Turn, count
from evalkit.gate.suspicions import Suspicion, Track, is_narrower, suspicions_of

_MOST_OF_A_POOL = 300
"""In one round. So many trials say enough of any pool, however large."""
_NAMING_BAR = log(30)
"""Once its pool has failed the gate, this much wealth names a case within it."""
_MOST_TURNS_AT_ONCE = 4


class PairedTest:
    def __init__(self, subjects: Sequence[Subject], table: Table) -> None:
        self._table = table
        self.tracks = {subject: [Track(subject, score) for score in subject.scores] for subject in subjects}
        self.suspicions = suspicions_of([track for own in self.tracks.values() for track in own])
        self._about: dict[Subject, list[Suspicion]] = defaultdict(list)
        for suspicion in self.suspicions:
            for track in suspicion.tracks:
                self._about[track.subject].append(suspicion)
        self._rank = {suspicion: place for place, suspicion in enumerate(self.suspicions)}

    @property
    def proved(self) -> list[Suspicion]:
        return [suspicion for suspicion in self.suspicions if suspicion.proved_with]

    async def run(self) -> None:
        await self._tell_hopeless_from_unlucky()
        # A suspicion can change only when one of its cases gets a trial.
        live = self.suspicions
        while wanted := self._wanted(live):
            for turn in await self._table.play("Confirming", self._turns(wanted)):
                self._settle_bets(turn, wanted[turn.subject])
            touched = {suspicion for subject in wanted for suspicion in self._about[subject]}
            live = sorted(touched, key=self._rank.__getitem__)
            self._prove(live)

    async def _tell_hopeless_from_unlucky(self) -> None:
        """A case that has never passed is guarded by nothing, so it must have failed more than once."""

        def may_be_unlucky(track: Track) -> bool:
            return track.old.passed == 0 and track.old.trials < track.subject.effort.proving_hopeless

        while doubtful := [
            s for s, own in self.tracks.items() if any(map(may_be_unlucky, own)) and not s.cannot_be_paired
        ]:
            for turn in await self._table.play("Confirming", [Turn(each, old=True, new=False) for each in doubtful]):
                self._settle_bets(turn, [])

    def _wanted(self, suspicions: Sequence[Suspicion]) -> dict[Subject, list[tuple[Track, Scope, bool]]]:
        """For each case to run: the tracks and scopes that want it, and whether each suspicion is strong."""
        wanted: dict[Subject, list[tuple[Track, Scope, bool]]] = defaultdict(list)
        for suspicion in suspicions:
            if suspicion.proved_with or not suspicion.is_open:
                continue
            strong = suspicion.is_strong
            # Inside a pool that has failed already, only what stands out is worth naming.
            useful = [
                t for t in suspicion.members if t.is_worth_running(suspicion.scope) and (strong or not t.explained_by)
            ]
            for track in sorted(useful, key=lambda track: track.new.trials)[:_MOST_OF_A_POOL]:
                if not self._is_convicted(track.subject):
                    wanted[track.subject].append((track, suspicion.scope, strong))
        return wanted

    def _is_convicted(self, subject: Subject) -> bool:
        return any(track.explained_by and track.explained_by.scope == "case" for track in self.tracks[subject])

    def _turns(self, wanted: dict[Subject, list[tuple[Track, Scope, bool]]]) -> list[Turn]:
        """A turn for each case, and more in the slots that would otherwise stand idle."""

        def turn(subject: Subject, earlier: int) -> Turn:
            track = wanted[subject][0][0]
            # Running the anchor too from then on is how its counts build up.
            caught_up = track.new.trials + earlier >= track.old.trials
            return Turn(subject, old=caught_up or any(strong for *_, strong in wanted[subject]), new=True)

        turns = [turn(subject, 0) for subject in wanted]
        idle = -sum(each.size for each in turns) % self._table.sampler.width
        likeliest = sorted(wanted, key=lambda s: -max(track.odds.of_harm[scope] for track, scope, _ in wanted[s]))
        for extra, subject in enumerate(cycle(likeliest)):
            more = turn(subject, earlier := 1 + extra // len(likeliest))
            if more.size > idle or earlier >= _MOST_TURNS_AT_ONCE:
                break
            turns.append(more)
            idle -= more.size
        return turns

    def _settle_bets(self, turn: Played, wanting: list[tuple[Track, Scope, bool]]) -> None:
        """Every pair counts for its own case, and for each pool that asked for it."""
        tracks = self.tracks[turn.subject]
        if turn.old and turn.new:
            bets: list[tuple[Track, Scope]] = [(track, "case") for track in tracks]
            for track, scope in bets + [(track, scope) for track, scope, _ in wanting if scope != "case"]:
                old_passed, new_passed = (side.outcome.good(track.score) is not False for side in (turn.old, turn.new))
                track.bet(scope, old_passed, new_passed)
        count(turn)
        for track in tracks:
            track.update()

    def _prove(self, suspicions: Sequence[Suspicion]) -> None:
        for suspicion in suspicions:
            if suspicion.proved_with and suspicion.proved_with != suspicion.members:
                self._reopen(suspicion)
            if suspicion.proved_with:
                continue
            in_failed_pool = suspicion.scope == "case" and suspicion.tracks[0].explained_by is not None
            if suspicion.wealth >= (_NAMING_BAR if in_failed_pool else -log(suspicion.alpha)):
                suspicion.prove()
                self._explain(suspicion)

    def _explain(self, suspicion: Suspicion) -> None:
        """A case's other scores usually fell for the same reason, so they are explained with it."""
        for member in suspicion.proved_with:
            for track in self.tracks[member.subject]:
                if track.explained_by is None or is_narrower(suspicion.scope, track.explained_by.scope):
                    track.explained_by = suspicion

    def _reopen(self, pool: Suspicion) -> None:
        """Some of its loss has been put down to fewer cases, so the rest must prove theirs anew."""
        pool.proved_with = []
        for member in pool.tracks:
            for track in self.tracks[member.subject]:
                if track.explained_by is pool:
                    track.explained_by = None
