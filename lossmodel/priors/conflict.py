"""The finding that a prior and the claims disagree."""

from lossmodel.findings import Finding

CONFLICT = 3.0  # sd


def conflict_findings(subject: str, distance: float) -> list[Finding]:
    if not abs(distance) > CONFLICT:
        return []
    side = "above" if distance > 0 else "below"
    return [
        Finding(
            code="prior_conflict",
            level="warning",
            message=f"The claims point {abs(distance):.1f} standard deviations {side} what the prior for "
            f"{subject} expects, so the two contradict each other.",
            remedy="Check the prior's unit and period, and ask its author whether it still holds.",
        )
    ]
