"""The Prefect flows. Each state of koala's loader and retriever is one task."""

import gumleaf.telemetry  # noqa: F401
