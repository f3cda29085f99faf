"""Runs as Prefect flows: workers, the cache and run folders. Nothing else imports Prefect."""

import os

# Prefect reads these as it is imported and as its server starts.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
