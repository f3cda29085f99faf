"""Every table of the report, defined once and grouped by topic. A topic is a sheet of the workbook."""

from lossmodel.report.table import Table
from lossmodel.report.tables import figures, models, money, priors
from lossmodel.report.verdict import segment_findings
from lossmodel.results import SegmentResult


def segment_topics(segment: SegmentResult) -> dict[str, list[Table]]:
    """The tables that have rows."""
    topics = {
        "Findings": [segment_findings(segment)],
        "Claim sizes": [figures.selected_figures(segment)],
        "Annual loss": money.annual_losses(segment.money),
        "Layers": [money.layers(segment.money), money.limit_factors(segment.money)],
        "Tail check": [models.actual_against_expected(segment)],
        "Sensitivity": [money.what_ifs(segment.money), figures.sensitivity(segment)],
        "Candidates": [models.candidates(segment)],
        "Frequency": money.frequency(segment.money),
        "Credibility": [money.credibility(segment)],
        "Posterior": [figures.parameters(segment), figures.point_estimates(segment)],
        "Priors": [priors.statements(segment), priors.implied(segment)],
        "Baselines": [models.baselines(segment), figures.baseline_figures(segment)],
        "EM against Bayes": [
            models.method_remarks(segment),
            models.method_scores(segment),
            *figures.by_both_methods(segment),
        ],
        "Convergence": [models.convergence(segment), money.numerical_errors(segment.money)],
    }
    return {topic: [table for table in tables if table] for topic, tables in topics.items() if any(tables)}
