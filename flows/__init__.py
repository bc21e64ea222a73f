"""The Prefect flows. Each state of koala's loader and retriever is one task."""

import gumleaf.base.telemetry  # noqa: F401
