"""What `gumleaf doctor` says about clamd."""

from collections.abc import Iterator
from typing import Literal

from gumleaf.base.settings import ClamavSettings
from gumleaf.base.text import size
from gumleaf.checks import clamd, clamd_limits, viruses


def of_clamd(
    settings: ClamavSettings, has_scanned_before: bool
) -> Iterator[tuple[Literal["ok", "warning", "failed"], str]]:
    """Raises a SystemFault if clamd should be there and does not answer."""
    if reason := viruses.reason_to_skip(settings, has_scanned_before):
        yield "warning", f"SIPs are stored unscanned: {reason}. Start clamd, and set clamav.socket if it is unusual."
        return
    scanner = f"{clamd.Connection(settings).engine()} at {clamd.address(settings)}"
    limits = clamd_limits.probe(settings)
    if limits.file_size is None:
        advice = "Set ScanArchive, HeuristicAlerts and AlertExceedsMax to yes in clamd.conf."
        if settings.max_file_size is None:
            yield "failed", f"{scanner} gives no sign of what it reads, so no file counts as clean. {advice}"
        else:
            yield "warning", f"{scanner} gives no sign of what it reads, so clamav.max_file_size is believed. {advice}"
        return
    caps = {
        "MaxFileSize and MaxScanSize in clamd.conf": limits.file_size,
        "StreamMaxLength in clamd.conf": clamd_limits.stream_limit(settings),
    }
    if settings.max_file_size is not None:
        caps["clamav.max_file_size"] = settings.max_file_size
    lowest = min(caps, key=caps.__getitem__)
    yield "ok", f"{scanner} scans files of up to {size(caps[lowest])} ({lowest})"
    if not (limits.reports_limits and limits.reports_encryption):
        yield (
            "warning",
            "clamd does not report what it skips, so slow scans count as not done, and archives take "
            "longer. Set AlertExceedsMax and AlertEncrypted in clamd.conf.",
        )
