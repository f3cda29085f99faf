"""The backtest that fits everything again at each date, as a Prefect flow."""

from functools import partial
from pathlib import Path

from prefect import get_run_logger

from lossmodel.config import load_config
from lossmodel.executor import Held, Loaded
from lossmodel.formatting import counted
from lossmodel.pipeline.attempt import attempt, read_claims
from lossmodel.pipeline.errors import GateFailed
from lossmodel.pipeline.execution import FlowExecutor, flow_executor
from lossmodel.pipeline.history import ERROR
from lossmodel.pipeline.progress import say
from lossmodel.pipeline.tasks import as_task, discreet_flow
from lossmodel.portfolio.validation import Cut, cuts, scored, validation
from lossmodel.results.forecast import BacktestYear, Validation
from lossmodel.workflow import Workflow

DOCUMENT = "backtest.json"


@discreet_flow("lossmodel-backtest")
def backtest_config(config: Path, out: Path = Path("reports")) -> Path:
    """Forecast each of the last years from what was known before it, and publish the record under `out`."""
    settings = load_config(config)
    with attempt(settings, out) as draft:
        with flow_executor(draft.path, "none") as executor:
            book = read_claims(settings)
            years = executor.stage("cut the book", lambda: cuts(settings, book.load()), book)
            scores = [_scored(cut, years, executor) for cut in years.load()]
        record = validation(settings, Loaded(scores))
        # A year that a fault of ours left out would flatter the record, or spoil it.
        faulty = (draft.path / ERROR).exists()
        note = "A step failed, so the backtest is not whole." if faulty else _note(record)

        def publish() -> Held[Path]:
            (draft.path / DOCUMENT).write_text(record.model_dump_json(indent=2), encoding="utf-8")
            (draft.path / "backtest.txt").write_text("\n".join([*record.lines(), ""]), encoding="utf-8")
            return Held.of(draft.publish("failed" if faulty else "backtest", note))

        folder = as_task("publish", publish, *scores).load()
    get_run_logger().info("Published %s", folder)
    if faulty:
        raise GateFailed(f"{note} Details: {folder / ERROR}", folder)
    return folder


def _scored(cut: Cut, years: Held[list[Cut]], executor: FlowExecutor) -> Held[dict[str, BacktestYear]]:
    say(f"Forecasting {cut.year}")
    known = executor.stage(f"take the claims before {cut.year}", lambda: cut.book, years)
    priced = Workflow(cut.config, known, executor, executor.store).priced()
    return executor.stage(f"score {cut.year}", partial(scored, cut, Loaded(priced)), *priced)


def _note(record: Validation) -> str:
    passed = sum(segment.track_record.passes for segment in record.segments)
    return f"Passed by {passed} of {counted(len(record.segments), 'segment')}"
