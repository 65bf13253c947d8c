import threading
import time

import pytest
from threadpoolctl import threadpool_info

from kernelreg.parallel.threads import checkpoint, limited, spread


def test_nested_jobs_keep_their_order_and_do_not_deadlock():
    table = spread(lambda i: spread(lambda j: i * j, range(20)), range(20))
    assert table == [[i * j for j in range(20)] for i in range(20)]


def test_one_job_means_the_calling_thread():
    with limited(1):
        threads = spread(lambda _: (time.sleep(0.002), threading.get_ident())[1], range(10))
    assert set(threads) == {threading.get_ident()}


def test_a_failure_stops_the_other_parts():
    def work(item):
        if item == 0:
            time.sleep(0.05)
            raise KeyboardInterrupt
        for _ in range(3000):
            checkpoint()
            time.sleep(0.01)
        finished.append(item)

    finished = []
    with pytest.raises(KeyboardInterrupt):
        spread(work, range(2))
    assert not finished


def test_overlapping_limits_leave_blas_as_it_was():
    def blas_threads():
        return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]

    def hold(entered, leave):
        with limited():
            entered.set()
            leave.wait()

    before, entered, leave = blas_threads(), threading.Event(), threading.Event()
    other = threading.Thread(target=hold, args=(entered, leave))
    with limited():
        other.start()
        entered.wait()
    assert set(blas_threads()) <= {1}
    leave.set()
    other.join()
    assert blas_threads() == before
