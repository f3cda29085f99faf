"""Tables that say how well one segment's fits did."""

from lossmodel.formatting import amount, three_figures
from lossmodel.report.reading import is_selected, model_weights, readings
from lossmodel.report.table import Cell, Column, Table, given, text, verdict
from lossmodel.report.wording import METHODS, UNCONVERGED, Absent
from lossmodel.results import FitResult, SegmentResult, TailTest
from lossmodel.results.names import figure_label


def _tested(test: TailTest) -> str:
    if test.exhaustion is None:
        return f"Number of claims above {amount(test.attachment)}"
    return f"Amount from {amount(test.attachment)} to {amount(test.exhaustion)}"


def actual_against_expected(segment: SegmentResult) -> Table:
    tests = segment.fit().tail_tests if segment.selected else []
    rows = [
        [
            _tested(test),
            round(test.actual) if test.exhaustion is None else test.actual,
            given(test.expected, Absent.INFINITE),
            test.actual / test.expected if test.expected else Absent.NOT_GIVEN,
            *(test.p_value, "passes" if test.passes else "fails"),
        ]
        for test in sorted(tests, key=lambda test: test.exhaustion is not None)
    ]
    columns = [
        *(*text("Test"), Column("Actual"), Column("Expected")),
        *(Column("Actual over expected", "share"), Column("Probability", "share"), verdict("Verdict")),
    ]
    note = (
        "Over the whole period, among the claims whose terms let them show the layer. The probability is "
        "that of a result at least this far out on its side, if the model is right."
    )
    return Table("tail", "Actual against expected by layer", columns, rows, note)


def _standing(segment: SegmentResult, fit: FitResult) -> str:
    if not fit.converged:
        return UNCONVERGED
    if is_selected(segment, fit):
        return "selected" if fit.fits_tail else "selected, but fails the tail check"
    if not fit.fits_tail:
        return "fails the tail check"
    return "tied with the best" if fit.comparison and fit.comparison.tied else "behind the best"


def candidates(segment: SegmentResult) -> Table:
    fits = [fit for fit in segment.fits if fit.method == "bayes" and not fit.weights]
    weights = model_weights(segment)
    top = [(one.quantity, one.at) for fit in fits for one in fit.estimates if one.quantity == "var"][-1:]
    rows = []
    for fit in sorted(
        fits,
        key=lambda fit: (-weights.get(fit.model, 0), not fit.converged, fit.score is None, -(fit.score or 0)),
    ):
        found, against = readings(segment, fit), fit.comparison
        gap = [given(against.behind), given(against.standard_error)] if against else [Absent.NOT_GIVEN] * 2
        medians = [found[key].value if key in found else Absent.NOT_GIVEN for key in top]
        rows.append(
            [
                *(
                    fit.model,
                    " + ".join(fit.families),
                    weights.get(fit.model, 0.0),
                    fit.free_parameters,
                    given(fit.score),
                    *gap,
                ),
                *(*medians, _standing(segment, fit)),
            ]
        )
    columns = [
        *(
            *text("Model", "Components"),
            Column("Weight", "share"),
            Column("Parameters", "count"),
            Column("ELPD", "score"),
        ),
        *(Column("Behind the best", "score"), Column("Standard error", "score")),
        *(Column(f"{figure_label(*key)}, median") for key in top),
        verdict("Standing"),
    ]
    note = (
        "The weight is the model's share of the reported fit. ELPD scores how well it predicts claims that "
        "were left out one at a time; higher is better."
    )
    return Table("candidates", "Candidates compared", columns, rows, note, names=2)


def terms(parameters: dict[str, float | list[float]]) -> str:
    def shown(value: float | list[float]) -> str:
        return (
            f"[{', '.join(map(three_figures, value))}]" if isinstance(value, list) else three_figures(value)
        )

    return "; ".join(f"{name} {shown(value)}" for name, value in parameters.items())


def baselines(segment: SegmentResult) -> Table:
    rows = [
        [
            *(fit.model, exact.distribution, terms(exact.prior), terms(exact.posterior)),
            *(given(exact.credibility), given(exact.claims_needed), given(fit.log_likelihood)),
            given(fit.log_marginal_likelihood, Absent.UNDEFINED),
        ]
        for fit in segment.fits
        if (exact := fit.posterior) is not None
    ]
    columns = [
        *(*text("Baseline", "Distribution"), Column("Prior", "prose"), Column("Posterior", "prose")),
        *(Column("Credibility", "share"), Column("Claims needed", "count")),
        *(Column("Log-likelihood", "score"), Column("Log marginal likelihood", "score")),
    ]
    note = "Credibility is the data's weight against the prior. Claims needed are for the target precision."
    return Table("baselines", "Conjugate baselines", columns, rows, note)


def method_remarks(segment: SegmentResult) -> Table:
    weights = model_weights(segment)
    compared = sorted(segment.em_against_bayes, key=lambda one: -weights.get(one.model, 0))
    rows = [[one.model, " ".join(one.remarks)] for one in compared[:1] if one.remarks]
    return Table("remarks", "Where EM and Bayes differ", [*text("Model"), Column("Remarks", "prose")], rows)


def method_scores(segment: SegmentResult) -> Table:
    order = {model: place for place, model in enumerate(dict.fromkeys(fit.model for fit in segment.fits))}
    mixtures = [fit for fit in segment.fits if fit.method != "conjugate" and not fit.weights]
    rows: list[list[Cell]] = [
        [
            *(fit.model, METHODS[fit.method], given(fit.log_likelihood), given(fit.aic), given(fit.bic)),
            given(fit.held_out_score if fit.method == "em" else fit.score),
            *(fit.seconds, "" if fit.converged else UNCONVERGED),
        ]
        for fit in sorted(mixtures, key=lambda fit: order[fit.model])
    ]
    scores = [Column(heading, "score") for heading in ("Log-likelihood", "AIC", "BIC", "Held-out score")]
    columns = [*text("Model", "Method"), *scores, Column("Seconds", "ratio"), verdict("Remarks")]
    return Table("scores", "Fit and run time by method", columns, rows, names=2)


def convergence(segment: SegmentResult) -> Table:
    rows = [
        [
            *(fit.model, METHODS[fit.method], "yes" if fit.converged else UNCONVERGED),
            *(given(fit.r_hat), given(fit.ess)),
            *(
                [fit.compression.nodes, given(fit.compression.error)]
                if fit.compression
                else [Absent.NOT_GIVEN] * 2
            ),
            *(fit.seconds, fit.posterior_file or ""),
        ]
        for fit in segment.fits
    ]
    columns = [
        *(
            *text("Model", "Method"),
            verdict("Converged"),
            Column("R-hat", "ratio"),
            Column("Effective size", "count"),
        ),
        *(Column("Nodes", "count"), Column("Compression error", "ratio"), Column("Seconds", "ratio")),
        Column("Posterior file", "prose"),
    ]
    note = (
        "R-hat and effective size are the worst among the figures watched. The claims are compressed to "
        "nodes, and the error is what that does to the log-likelihood. Seconds leave out compilation."
    )
    return Table("convergence", "Convergence and run times", columns, rows, note, names=2)
