"""The status and its reasons, and the findings that most need a reader's action."""

from dataclasses import dataclass

from lossmodel.findings import Finding
from lossmodel.report.headline import stake
from lossmodel.report.table import Column, Table, text
from lossmodel.report.wording import METHODS, STATUS, counted, listed
from lossmodel.results import Results, SegmentResult

MOST_FINDINGS = 5
# These say that a figure may be far off; the rest are weighed as putting a fifth as much in doubt.
GRAVE = (
    *("tail_misfit", "infinite_mean", "model_spread", "prior_conflict", "too_few_claims"),
    *("last_period_low", "frequency_drifts", "no_total", "pricing_failed", "doubtful_total"),
)
_LEVELS = ("error", "warning", "note")


@dataclass(frozen=True)
class Concern:
    """One kind of finding, as it reads in the costliest place that has it."""

    finding: Finding
    segments: list[str]  # costliest first; none for the whole book

    @property
    def place(self) -> str:
        if len(self.segments) < 2:
            return self.segments[0] if self.segments else "Whole book"
        return f"{self.segments[0]}, and likewise {counted(len(self.segments) - 1, 'other segment')}"


def concerns(results: Results) -> list[Concern]:
    """By level, then by the money in the segments concerned. A note with nothing to do is left out."""
    stakes = {segment.name: stake(segment) for segment in results.segments}
    by_kind: dict[tuple[str, str], Concern] = {}
    for segment in sorted(results.segments, key=lambda segment: -stakes[segment.name]):
        for finding in segment.findings:
            concern = by_kind.setdefault((finding.code, finding.level), Concern(finding, []))
            if segment.name not in concern.segments[-1:]:
                concern.segments.append(segment.name)

    def rank(concern: Concern) -> tuple[int, float]:
        money = sum(stakes[name] for name in concern.segments or stakes)
        return _LEVELS.index(concern.finding.level), -money * (1 if concern.finding.code in GRAVE else 0.2)

    found = [*(Concern(finding, []) for finding in results.findings), *by_kind.values()]
    return sorted((one for one in found if one.finding.level != "note" or one.finding.remedy), key=rank)


def placed(concern: Concern, results: Results) -> str:
    """Its message, after its segments if the book has more than one."""
    named = concern.segments and len(results.segments) > 1
    return f"{concern.place}: {concern.finding.message}" if named else concern.finding.message


def reason(results: Results) -> str:
    """Why the status is what it is."""
    if results.status == "ok":
        return "Each segment's model converged and fits its largest claims, and nothing calls for a warning."
    grave = [one for one in concerns(results) if one.finding.level != "note"]
    sentences = [placed(one, results) for one in grave[:1]]
    if len(grave) > 1:
        sentences.append(f"Read {counted(len(grave) - 1, 'further finding')} too.")
    if len(results.segments) > 1 and (unfitted := [one.name for one in results.segments if not one.selected]):
        sentences.append(f"There are no figures for {listed(unfitted)}.")
    return " ".join(sentences)


def period_in_words(results: Results) -> str:
    if (period := results.run.period) is None:
        return "Not known: the claims have no dates"
    if not period.stated:  # the file may give years alone, which are held as their middles
        return f"Losses of {period.start.year} to {period.end.year}; no window stated"
    return " to ".join(f"{day.day} {day:%b %Y}" for day in (period.start, period.end))


def identity(results: Results) -> str:
    run = results.run
    version = f", lossmodel {run.versions['lossmodel']}" if "lossmodel" in run.versions else ""
    return f"{run.created:%Y-%m-%d %H:%M:%S %Z}, seed {run.seed}{version}"


def facts(results: Results) -> list[tuple[str, str]]:
    return [
        ("Data period", period_in_words(results)),
        ("Currency", results.run.currency or "Not stated: amounts are in the file's unit"),
        ("Basis", " ".join(["Ground-up losses, before deductibles and limits.", *results.run.basis])),
        ("Run", identity(results)),
    ]


def status_table(results: Results) -> Table:
    rows = [("Status", STATUS[results.status]), ("Why", reason(results)), *facts(results)]
    return Table("status", results.run.name, [*text("Item"), Column("Value", "prose")], rows)


def findings_table(findings: list[tuple[str, Finding]], key: str = "findings") -> Table:
    rows = [
        [finding.level, subject, finding.message, finding.remedy, finding.code]
        for subject, finding in sorted(findings, key=lambda pair: _LEVELS.index(pair[1].level))
    ]
    columns = [
        *text("Level", "Fit"),
        Column("Finding", "prose"),
        Column("What to do", "prose"),
        *text("Code"),
    ]
    return Table(key, "Findings", columns, rows)


def segment_findings(segment: SegmentResult) -> Table:
    of_fits = [
        (f"{fit.model} ({METHODS[fit.method]})", finding)
        for fit in segment.fits
        for finding in fit.findings
        if finding not in segment.findings
    ]
    return findings_table([*(("", finding) for finding in segment.findings), *of_fits])
