import itertools
import threading
import time
from concurrent.futures import Future
from contextlib import closing

import pytest
import torch

from faceswap3d.render.repeatable import in_order


@pytest.mark.parametrize("threads", [1, 3])
def test_a_stream_keeps_its_order_and_each_item_gets_one_thread(threads):
    torch.set_num_threads(threads)
    nested = in_order(lambda k: (sum(in_order(abs, range(k))), torch.get_num_threads()), range(20))
    assert list(nested) == [(sum(range(k)), 1) for k in range(20)]
    assert torch.get_num_threads() == threads


def test_a_stream_draws_only_a_few_ahead_and_passes_errors_on():
    torch.set_num_threads(2)
    endless = itertools.count()
    with closing(in_order(abs, endless)) as results:
        assert next(results) == 0 and next(endless) < 5
    with pytest.raises(ZeroDivisionError):
        list(in_order(lambda k: 1 / k, [2, 1, 0, 1]))


def test_a_stream_that_is_stopped_waits_for_the_work_in_hand(monkeypatch):
    """Or a frame would still be written after its command had let go of the shot."""
    torch.set_num_threads(2)
    begun, finished = threading.Event(), []

    def work(item):
        begun.set()
        time.sleep(0.2)
        finished.append(item)

    def interrupted(future):
        begun.wait()
        raise KeyboardInterrupt

    monkeypatch.setattr(Future, "result", interrupted)
    with pytest.raises(KeyboardInterrupt):
        list(in_order(work, [0]))
    assert finished == [0]


def test_a_stream_that_fails_first_gives_all_that_came_before():
    torch.set_num_threads(4)
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(in_order(abs, (6 // k for k in (1, 2, 3, 0))))
    assert results == [6, 3, 2]
