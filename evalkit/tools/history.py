"""Every baseline that a branch has had, read from git with no model."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit._util.git import Revision, blobs, git, revisions
from evalkit.config.settings import DEFAULT_PROFILE, Config
from evalkit.core.answers import Gap
from evalkit.core.findings import Regression
from evalkit.core.notes import Unread
from evalkit.core.run import Baseline
from evalkit.gate.contest import ERROR_BUDGET
from evalkit.gate.gaps import gap_between
from evalkit.report.history import Accepted, History, ModelChange, Point, Unreadable
from evalkit.scoring.compare import matched
from evalkit.scoring.tables import by_skill, totals
from evalkit.store.baseline import baseline_file, baseline_from, profiles_with_baselines, read_baseline


def history(root: Path, profile: str | None, since: str = "") -> History:
    """`since` is a date. The first point is then the baseline that was in force on it."""
    config, on_disk = Config(root), profiles_with_baselines(root)
    profile = profile or usual_profile(root)
    renamed = dict(config.settings(profile if profile in config.profiles else DEFAULT_PROFILE, {}).renamed)
    points, unreadable = list[Point](), list[Unreadable]()
    first = previous = None
    for revision, baseline in _versions(root, baseline_file(profile), since):
        if isinstance(baseline, InputError):
            unreadable.append(Unreadable(revision and revision.commit, baseline.problem.split(". If ")[0]))
            continue
        points.append(_point(revision, baseline, previous))
        if first is None and revision and revision.date < since:
            points[0].accepted = []  # it was accepted before that day
        first, previous, renamed = first or baseline, baseline, baseline.renamed | renamed
    if not (first and previous):
        raise _nothing_to_show(profile, on_disk, unreadable)
    _use_latest_names(points, renamed)
    return History(
        profile=profile,
        other_profiles=[name for name in on_disk if name != profile],
        since=since or None,
        points=points,
        change=_change(first, previous) if len(points) > 1 else None,
        unreadable=unreadable,
        shallow=git(root, "rev-parse", "--is-shallow-repository") == "true",
    )


def usual_profile(root: Path) -> str:
    """The only one that has a baseline, or else the default one."""
    on_disk = profiles_with_baselines(root)
    return on_disk[0] if len(on_disk) == 1 else DEFAULT_PROFILE


def stored_baseline(contents: bytes | None, name: str) -> Baseline:
    """From what git holds."""
    if contents is None:
        raise InputError("is no file that this clone has. Check the path, or fetch the whole history.", name)
    try:
        return baseline_from(contents.decode("utf-8-sig").replace("\r\n", "\n"), name)
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text, so it is no baseline.", name) from None


def _versions(root: Path, file: str, since: str) -> Iterator[tuple[Revision | None, Baseline | InputError]]:
    """From the last one before `since`. The file on disk comes last."""
    # A commit that only moves the file makes no new baseline.
    known = [next(same) for _, same in groupby(revisions(root, file) or [], key=lambda each: each.blob)]
    start = next((index for index, each in enumerate(known) if each.date >= since), len(known))
    known = known[max(0, start - 1) :]
    for revision, contents in zip(known, blobs(root, [each.blob for each in known]) if known else (), strict=True):
        try:
            yield revision, stored_baseline(contents, revision.commit)
        except InputError as error:
            yield revision, error
    if not known or git(root, "hash-object", "--", file) != known[-1].blob:
        try:
            if baseline := read_baseline(root, file):
                yield None, baseline
        except InputError as error:
            yield None, error


def _nothing_to_show(profile: str, on_disk: list[str], unreadable: list[Unreadable]) -> InputError:
    file = baseline_file(profile)
    if unreadable:
        return InputError(f"no version of it can be read. The latest: {unreadable[-1].problem}", file)
    remedy = f"Try --profile {on_disk[0]}." if on_disk else "Make one with `evalkit run`, then `evalkit accept`."
    return InputError(f"there is no such baseline, on disk or in git. {remedy}", file)


def _point(revision: Revision | None, baseline: Baseline, previous: Baseline | None) -> Point:
    return Point(
        commit=revision and revision.commit,
        date=revision.date if revision else baseline.date,
        subject=revision.subject.encode(errors="replace").decode() if revision else "",
        measured=baseline.date,
        router=baseline.identity.router,
        model=baseline.identity.model,
        served_model=baseline.served_model,
        proxy=baseline.identity.proxy,
        model_change=_model_change(previous, baseline) if previous else None,
        accepted=_newly_accepted(previous, baseline),
        totals=totals(baseline),
        skills=by_skill(baseline),
    )


def _model_change(was: Baseline, now: Baseline) -> ModelChange | None:
    if was.identity != now.identity:
        return ModelChange(str(was.identity), str(now.identity))
    if was.served_model and now.served_model and was.served_model != now.served_model:
        return ModelChange(was.served_model, now.served_model)
    return None


def _newly_accepted(was: Baseline | None, now: Baseline) -> list[Accepted]:
    """A waiver names its finding, but lapses after a quarter. A reason beside a case stays, so it may stand alone."""
    earlier = {*_waived(was), *_beside_cases(was)} if was else set()
    waived = [each for each in _waived(now) if each not in earlier]
    told = {each.reason for each in (*earlier, *waived)}
    return list(dict.fromkeys([*waived, *(each for each in _beside_cases(now) if each.reason not in told)]))


def _waived(baseline: Baseline) -> list[Accepted]:
    return [Accepted(w.kind, w.claim.subject, w.reason) for w in baseline.waivers if w.kind != Unread.__name__]


def _beside_cases(baseline: Baseline) -> list[Accepted]:
    return [Accepted(Regression.__name__, key, each.reason) for key, each in baseline.results.items() if each.reason]


def _use_latest_names(points: list[Point], renamed: Mapping[str, str]) -> None:
    """So that a renamed skill has one line, and not two."""
    latest = {}
    for old in renamed.keys() - points[-1].skills.keys():
        name, seen = old, {old}
        while name not in points[-1].skills and renamed.get(name) and renamed[name] not in seen:
            seen.add(name := renamed[name])
        latest[old] = name
    for point in points:
        for old in sorted(latest.keys() & point.skills.keys()):
            if latest[old] not in point.skills:
                point.skills[latest[old]] = point.skills.pop(old)


def _change(first: Baseline, last: Baseline) -> Gap | None:
    earlier = matched(first.results.values(), [result.case for result in last.results.values()])
    now, was = ({key: [result] for key, result in results.items()} for results in (last.results, earlier))
    return gap_between(now, was, "path", ERROR_BUDGET, noisy=not (first.identity.proxy and last.identity.proxy))
