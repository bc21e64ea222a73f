from gumleaf.base.warm import Idle


class Process:
    is_stopped = False

    def stop(self):
        self.is_stopped = True


def test_only_a_process_that_has_waited_long_and_is_not_taken_is_stopped():
    idle, (old, taken, fresh) = Idle(), (Process() for _ in range(3))
    for process in (old, taken, fresh):
        idle.put(process)
    old.idle_since = taken.idle_since = fresh.idle_since - 100
    assert idle.take(taken) and not idle.take(taken)
    idle.stop_after(60)
    assert ([one.is_stopped for one in (old, taken, fresh)], idle.latest_first()) == ([True, False, False], [fresh])
