"""The caveats of report.txt. Each stands once, and its letter marks the verdicts and rows that it limits."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from string import ascii_lowercase

from ..records.model import Sample
from ..verdicts.groups import flag_example
from ..verdicts.wording import count, listed
from .summary import Entry, Summary

LONGEST, NAMED = 300, 4


class Notes:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._letters: dict[str, str] = {}
        measured = [it for it in summary.samples if it.status == "ok"]
        flags = sorted({flag for it in measured for flag in it.flags})
        self._flags = {flag: _flagged(flag, measured) for flag in flags}
        entries = [entry for target in summary.by_target for entry in target.tested]
        self._uses = Counter(remark for entry in entries for remark in _remarks(entry))

    def marks(self, samples: Iterable[Sample], caveats: Iterable[str] = ()) -> str:
        """Such as [a,c], for the flags of these samples and for the other caveats."""
        flags = {flag for it in samples if it.status == "ok" for flag in it.flags}
        texts = [*(self._flags[flag] for flag in sorted(flags)), *filter(None, caveats)]
        letters = {self._letters.setdefault(text, _letter(len(self._letters))) for text in texts}
        return f"[{','.join(sorted(letters))}]" if letters else ""

    def marks_of(self, entry: Entry) -> str:
        """For a verdict's flags, and for the remarks that it shares with another verdict."""
        samples = (it for group in entry.finding.result.groups for it in group.samples)
        return self.marks(samples, (it for it in _remarks(entry) if self._uses[it] > 1))

    def own_remarks(self, entry: Entry) -> list[str]:
        return [it for it in _remarks(entry) if self._uses[it] == 1]

    def all(self) -> list[tuple[str, str]]:
        """Each note with its mark. Call it last: a caveat becomes a note when it is first marked."""
        self.marks(self._summary.samples)
        marked = [(f"[{letter}]", text) for text, letter in self._letters.items()]
        return marked + [("-", text) for text in self._failures()]

    def _failures(self) -> Iterator[str]:
        by_kind = defaultdict(list)
        for trouble in self._summary.failures:
            by_kind[trouble.kind, trouble.reasons.most_common(1)[0][0]].append(trouble)
        for (kind, reason), troubles in by_kind.items():
            hosts = len(self._summary.run.hosts) > 1 or len(self._summary.places) > 1
            where = [f"{it.workload} on {it.variant}{f' ({it.host})' * hosts}" for it in troubles]
            many = count(sum(it.reasons.total() for it in troubles), "sample")
            cut = reason if len(reason) <= LONGEST else f"{reason[:LONGEST]}..."
            yield f"{many} of {listed(where, NAMED)} gave no value ({kind}): {cut}"


def _remarks(entry: Entry) -> list[str]:
    since = entry.finding.claim.since
    return [*entry.remarks_without_flags, *filter(None, [since and f"Since the publication: {since}"])]


def _flagged(flag: str, measured: list[Sample]) -> str:
    flagged = [it for it in measured if flag in it.flags]
    workloads = {it.workload for it in flagged}
    among = [it for it in measured if it.workload in workloads]
    said = f'Flagged "{flag}" in {len(flagged)} of {count(len(among), "sample")}'
    if len(among) < len(measured):
        said += f" of {listed(sorted(workloads), NAMED)}"
    if len(flagged) < len(among) and len({it.variant for it in among}) > 1:
        by_variant = Counter(it.variant.name for it in flagged).most_common()
        said += f" ({listed([f'{many} on {name}' for name, many in by_variant], NAMED)})"
    return f"{said}. {flag_example(flag, flagged)}"


def _letter(index: int) -> str:
    return ascii_lowercase[index] if index < len(ascii_lowercase) else str(index + 1)
