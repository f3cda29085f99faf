"""Runs as Prefect flows: workers, the cache and run folders. Nothing else imports Prefect."""
