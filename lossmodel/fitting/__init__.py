"""From claims to fitted severities."""
