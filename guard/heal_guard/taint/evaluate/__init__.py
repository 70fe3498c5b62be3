"""Plan one statement, against the live state and without running any of the program's code."""

# Importing these registers their rules and their models.
from heal_guard.taint.evaluate import calls, comprehensions, expressions  # noqa: F401
from heal_guard.taint.models import concurrency, configs, records, templates  # noqa: F401
