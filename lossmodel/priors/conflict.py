"""The finding that a prior and the claims disagree."""

from lossmodel.findings import Finding

CONFLICT = 3.0  # sd


def conflict_findings(subject: str, distance: float) -> list[Finding]:
    if not abs(distance) > CONFLICT:
        return []
    return [
        Finding(
            code="prior_conflict",
            level="warning",
            message=f"The claims point {abs(distance):.1f} standard deviations {'above' if distance > 0 else 'below'} "
            f"what the prior for {subject} expects. The result is a compromise that neither supports.",
            remedy="Check the prior's unit and period, and ask its author whether it still holds.",
        )
    ]
