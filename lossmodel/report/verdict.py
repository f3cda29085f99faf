"""The status and its reasons, and the findings that most need a reader's action."""

from dataclasses import dataclass

from lossmodel.findings import Finding
from lossmodel.formatting import counted, listed
from lossmodel.report.headline import Headlines, Line, forecast_year, is_insured
from lossmodel.report.reading import Reading
from lossmodel.report.table import Column, Table, text
from lossmodel.report.wording import METHODS, STATUS
from lossmodel.results import Results, SegmentResult
from lossmodel.results.names import in_sentence, period

MOST_FINDINGS = 3
WIDE = 10  # the upper end of an interval over its lower end, from which the figure is only an order of size
# These say that a figure may be far off; the rest are weighed as putting a fifth as much in doubt.
GRAVE = (
    *("tail_misfit", "infinite_mean", "model_spread", "prior_conflict", "too_few_claims"),
    *("last_period_low", "frequency_drifts", "no_total", "pricing_failed", "doubtful_total"),
    *("backtest_failed", "amounts_immature", "one_claim_rules", "crowded_date", "too_few_events"),
)
# A forecast with one of these is not called usable, if the segments concerned hold this share of the money.
DISQUALIFYING, MUCH = ("backtest_failed", "last_period_low", "amounts_immature"), 0.1
NOT_USABLE = "Not usable as it stands"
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


def is_vague(figure: Reading) -> bool:
    """Whether it has no bound, or an interval too wide for one number to stand for it."""
    low, high = figure.low, figure.high
    if isinstance(figure.quoted, str) or high == "infinite":
        return True
    return not isinstance(low, str) and not isinstance(high, str) and high > WIDE * low >= 0


def findings_of(line: Line) -> list[Finding]:
    """A segment's own findings, and one for headline figures that cannot be quoted as they stand."""
    found = line.segment.findings if line.segment else []
    told = any(one.code == "infinite_mean" for one in found)
    vague = [
        f"{in_sentence(one.name)} ({period(one.quantity)}, {one.interval or one.quoted})"
        for one in line.figures.values()
        if is_vague(one) and not (told and one.high == "infinite")
    ]
    if not vague:
        return found
    caution = Finding(
        code="wide_range",
        level="note",
        message=f"The claims say little of the {listed(vague)}.",
        remedy="Quote the range, and not one number.",
    )
    return [*found, caution]


def concerns(results: Results, headlines: Headlines) -> list[Concern]:
    """By level, then by the money in the segments concerned. A note with nothing to do is left out."""
    stakes = {line.name: line.stake for line in headlines.segments}
    by_kind: dict[tuple[str, str], Concern] = {}
    for line in headlines.ranked:
        for finding in findings_of(line):
            concern = by_kind.setdefault((finding.code, finding.level), Concern(finding, []))
            if line.name not in concern.segments[-1:]:
                concern.segments.append(line.name)

    def rank(concern: Concern) -> tuple[int, bool, bool, float]:
        finding, money = concern.finding, sum(stakes[name] for name in concern.segments or stakes)
        return (
            _LEVELS.index(finding.level),
            finding.code not in DISQUALIFYING,
            finding.code != "wide_range",
            -money * (1 if finding.code in GRAVE else 0.2),
        )

    own = (
        []
        if ("wide_range", "note") in by_kind
        else [one for line in headlines.book[:1] for one in findings_of(line)]
    )
    found = [*(Concern(finding, []) for finding in (*results.findings, *own)), *by_kind.values()]
    return sorted((one for one in found if one.finding.level != "note" or one.finding.remedy), key=rank)


def flags(line: Line) -> list[Finding]:
    """One of each kind of warning or error, errors first."""
    found = {one.code: one for one in (line.segment.findings if line.segment else []) if one.level != "note"}
    return sorted(found.values(), key=lambda one: _LEVELS.index(one.level))


def placed(concern: Concern, results: Results) -> str:
    """Its message, after its segments if the book has more than one."""
    named = concern.segments and len(results.segments) > 1
    return f"{concern.place}: {concern.finding.message}" if named else concern.finding.message


def status_in_words(results: Results, headlines: Headlines) -> str:
    def disqualify(findings: list[Finding]) -> bool:
        return any(one.code in DISQUALIFYING and one.level == "warning" for one in findings)

    if results.status == "warnings" and not any(line.figures for line in headlines.segments):
        return NOT_USABLE
    stakes = [line.stake for line in headlines.segments if disqualify(flags(line))]
    whole = sum(line.stake for line in headlines.segments)
    if results.status == "warnings" and (
        disqualify(results.findings) or (stakes and sum(stakes) >= MUCH * whole)
    ):
        return NOT_USABLE
    return STATUS[results.status]


def reason(results: Results, headlines: Headlines) -> str:
    """Why the status is what it is."""
    grave = [one for one in concerns(results, headlines) if one.finding.level != "note"]
    flagged, several = [line.name for line in headlines.ranked if flags(line)], len(results.segments) > 1
    if results.status == "failed":
        sentences = [placed(one, results) for one in grave[:1]]
    elif grave:
        where = f" on {listed(flagged)}" if flagged and several else ""
        warnings = "warning" if len(grave) == 1 else f"{len(grave)} warnings"
        sentences = [f"Before you quote these figures, read the {warnings}{where}."]
    else:
        sentences = ["The fits converged, and no check calls for a warning."]
    unfitted = [one.name for one in results.segments if not one.selected]
    if several and unfitted and not (results.status == "failed" and grave and unfitted == grave[0].segments):
        sentences.append(f"There are no figures for {listed(unfitted)}.")
    if vague := sum(is_vague(one) for line in headlines.lines for one in line.figures.values()):
        sentences.append(f"{counted(vague, 'figure')} (‡) cannot be quoted as one number.")
    return " ".join(sentences)


def period_in_words(results: Results) -> str:
    if (window := results.run.period) is None:
        return "Not known: the claims have no dates"
    if not window.stated:  # the file may give years alone, which are held as their middles
        return f"Losses of {window.start.year} to {window.end.year}; no window stated"
    return " to ".join(f"{day.day} {day:%b %Y}" for day in (window.start, window.end))


def identity(results: Results) -> str:
    run = results.run
    version = f", lossmodel {run.versions['lossmodel']}" if "lossmodel" in run.versions else ""
    return f"{run.created:%Y-%m-%d %H:%M:%S %Z}, seed {run.seed}{version}"


def basis(results: Results) -> str:
    if is_insured(results):
        return "Insured: what the policies pay, after deductibles and limits."
    return "Ground-up: whole losses, before deductibles and limits."


def facts(results: Results) -> list[tuple[str, str]]:
    year = forecast_year(results)
    return [
        *([("Forecast year", str(year))] if year else []),
        ("Data period", period_in_words(results)),
        ("Currency", results.run.currency or "Not stated: amounts are in the file's unit"),
        ("Basis", " ".join([basis(results).partition(":")[0] + ".", *results.run.basis])),
        ("Run", identity(results)),
    ]


def status_table(results: Results, headlines: Headlines) -> Table:
    rows = [
        ("Status", status_in_words(results, headlines)),
        ("Why", reason(results, headlines)),
        *facts(results),
    ]
    return Table("status", results.run.name, [*text("Item"), Column("Value", "prose")], rows)


def findings_table(findings: list[tuple[str, Finding]], key: str = "findings") -> Table:
    rows = [
        [finding.level, finding.code, subject, finding.message, finding.remedy]
        for subject, finding in sorted(findings, key=lambda pair: _LEVELS.index(pair[1].level))
    ]
    columns = [*text("Level", "Code", "Fit"), Column("Finding", "prose"), Column("What to do", "prose")]
    return Table(key, "Findings", columns, rows, names=3)


def segment_findings(line: Line, segment: SegmentResult) -> Table:
    of_fits = [
        (f"{fit.model} ({METHODS[fit.method]})", finding)
        for fit in segment.fits
        for finding in fit.findings
        if finding not in segment.findings
    ]
    return findings_table([*(("", finding) for finding in findings_of(line)), *of_fits])
