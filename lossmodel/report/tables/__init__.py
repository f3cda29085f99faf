"""Every table of the report, defined once and grouped by topic. A topic is a sheet of the workbook."""

from lossmodel.report.headline import Line
from lossmodel.report.table import Table
from lossmodel.report.tables import answer, completion, figures, models, money, priors, risks, years
from lossmodel.report.verdict import segment_findings

type Topics = dict[str, list[Table]]

ANSWER = "What it rests on"
# For the actuary who checks the fit. The page folds these.
STATISTICS = (
    *("Fit to the claims", "Candidates", "Posterior", "Priors"),
    *("Baselines", "EM against Bayes", "Convergence"),
)
TOPICS = (
    *(
        ANSWER,
        "Forecast",
        "Backtest",
        "Immature years",
        "Annual loss",
        "Layers",
        "Claim sizes",
        "Risk factors",
    ),
    *("Sensitivity", "Credibility", "Findings", *STATISTICS),
)


def with_rows(topics: Topics) -> Topics:
    return {topic: [table for table in tables if table] for topic, tables in topics.items() if any(tables)}


def segment_topics(line: Line) -> Topics:
    assert line.segment
    segment = line.segment
    return with_rows(
        {
            "Findings": [segment_findings(line, segment)],
            ANSWER: [
                answer.models(segment),
                answer.methods(line),
                answer.opinions(line, segment.priors.shares),
                answer.experts(segment),
            ],
            "Forecast": [years.trends(segment), years.past_years(segment), money.frequency(segment.money)],
            "Backtest": years.backtest(segment),
            "Immature years": completion.completion_tables(segment.completion),
            "Annual loss": money.annual_losses(segment.money),
            "Layers": [money.layers(segment.money), money.limit_factors(segment.money)],
            "Claim sizes": [figures.selected_figures(segment)],
            "Risk factors": risks.risk_tables(segment.size),
            "Sensitivity": [money.what_ifs(line), figures.sensitivity(segment)],
            "Credibility": [money.credibility(segment)],
            "Fit to the claims": [models.actual_against_expected(segment)],
            "Candidates": [models.candidates(segment)],
            "Posterior": [figures.parameters(segment), figures.point_estimates(segment)],
            "Priors": [priors.statements(segment), priors.implied(segment)],
            "Baselines": [models.baselines(segment), *figures.baseline_figures(segment)],
            "EM against Bayes": [
                models.method_remarks(segment),
                *figures.by_both_methods(segment),
                models.method_scores(segment),
            ],
            "Convergence": [models.convergence(segment), money.numerical_errors(segment.money)],
        }
    )
