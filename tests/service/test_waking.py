"""An idle worker does not sleep through a deposit."""

import os
import threading

from gumleaf.service.inbox_worker import await_a_deposit, last_change


def test_a_deposit_ends_the_wait_and_nothing_else_does(site):
    home, stop = site.repository.home, threading.Event()
    os.utime(home.claimed, (1, 1))
    (waiting := threading.Thread(target=await_a_deposit, args=(home, last_change(home), stop, 3600))).start()
    try:
        waiting.join(0.2)
        assert waiting.is_alive()
        site.deposit("a.txt", [b"gull"], "asset-1")
        waiting.join(60)
        assert not waiting.is_alive()
    finally:
        stop.set()
