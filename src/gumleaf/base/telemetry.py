"""Keeps Prefect's traffic on this machine, here and in child processes: no telemetry, and no proxy for loopback.

Import it before Prefect.
"""

import os

from gumleaf.base import proxies

OFF = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}

for name, value in OFF.items():
    os.environ.setdefault(name, value)
proxies.bypass_for_loopback(os.environ.get("PREFECT_API_URL"))
