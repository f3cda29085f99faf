"""From fitted severities to the figures that are reported."""
