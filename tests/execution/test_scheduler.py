"""Round-robin scheduling, with a real worker and the real engine."""

import os
import signal

import psutil
import pytest
from web import TIMEOUT_SECONDS, wait_until

import holotf
from holotf.api import create_plan
from holotf.execution import Scheduler, Task, scheduler

QUICK = {"size": (128, 128), "algorithm": "gs"}
UNREACHABLE_ITERATIONS = 100_000


@pytest.fixture(scope="module")
def queue():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scheduler, "TIME_SLICE_SECONDS", 0.05)
        patch.setattr(scheduler, "REPORT_SECONDS", 0.02)
        running = Scheduler()
        yield running
        os.kill(running.get_worker().pid, signal.SIGKILL)


def submit_task(queue, picture, is_needed=lambda: True, **options):
    task = Task([create_plan(picture, **QUICK | options)], is_needed)
    queue.submit(task)
    return task


def count_iterations(task):
    return len(progress.history) if (progress := task.progress) else 0


def test_a_long_task_does_not_starve_short_ones_and_each_gets_its_own_result(queue, photo):
    long = submit_task(queue, photo, iterations=UNREACHABLE_ITERATIONS)
    short = [submit_task(queue, photo, seed=seed) for seed in range(6)]
    assert queue.get_queue_position(short[-1]) >= 4
    assert all(task.ended.wait(TIMEOUT_SECONDS) for task in short) and not long.ended.is_set()
    assert (queue.call(short[0].results[0].replay_field) == short[0].results[0].replay_field()).all()
    long.stop()
    assert long.ended.wait(TIMEOUT_SECONDS) and "on request" in long.results[0].stopped
    for seed, task in enumerate(short):
        assert (task.results[0].phase == holotf.compute(photo, seed=seed, **QUICK).phase).all()


def test_an_abandoned_task_is_cancelled_with_no_result(queue, photo):
    tabs = ["open"]
    task = submit_task(queue, photo, lambda: bool(tabs), iterations=UNREACHABLE_ITERATIONS)
    wait_until(lambda: count_iterations(task) > 3, "the run")
    tabs.clear()
    assert task.ended.wait(TIMEOUT_SECONDS) and task.cancelled and not task.results and task.progress is None


def test_a_job_waits_until_there_is_memory_for_it(queue, photo, monkeypatch):
    first = submit_task(queue, photo, iterations=UNREACHABLE_ITERATIONS)
    wait_until(lambda: first.progress, "the run")
    monkeypatch.setattr(scheduler, "get_available_bytes", lambda: scheduler.TENSORFLOW_BYTES + 1.5 * first.bytes)
    second, iteration_count = submit_task(queue, photo), count_iterations(first)
    wait_until(lambda: count_iterations(first) > iteration_count + 2000, "several turns")
    assert not second.started
    first.cancel()
    assert second.ended.wait(TIMEOUT_SECONDS) and second.results


def test_an_exception_in_the_worker_or_the_scheduler_does_not_stop_the_queue(queue, photo):
    with pytest.raises(holotf.HolotfError, match="ZeroDivisionError"):
        queue.call(divmod, 1, 0)
    with pytest.raises(holotf.HolotfError, match="ran out of memory"):
        queue.call(bytearray, 2**60)
    broken, valid_task = submit_task(queue, photo, lambda: 1 / 0), submit_task(queue, photo)
    assert valid_task.ended.wait(TIMEOUT_SECONDS) and valid_task.results and "ZeroDivisionError" in broken.error


def test_a_killed_workers_task_gets_an_error_and_the_next_task_succeeds(queue, photo, monkeypatch):
    monkeypatch.setattr(scheduler, "REPORT_SECONDS", TIMEOUT_SECONDS)
    killed_task = submit_task(queue, photo, iterations=UNREACHABLE_ITERATIONS)
    wait_until(lambda: killed_task.progress, "the run")
    following, worker = submit_task(queue, photo), psutil.Process(queue.get_worker().pid)
    wait_until(lambda: worker.cpu_percent(0.2) > 10, "its iterations")
    worker.kill()
    assert following.ended.wait(TIMEOUT_SECONDS) and "ended from outside, or ran out of memory" in killed_task.error
    assert (following.results[0].phase == holotf.compute(photo, **QUICK).phase).all()


def test_a_worker_over_its_memory_budget_is_replaced_and_finishes_its_runs(queue, photo, monkeypatch):
    old, long = psutil.Process(queue.get_worker().pid), submit_task(queue, photo, iterations=UNREACHABLE_ITERATIONS)
    with monkeypatch.context() as patch:
        patch.setattr(scheduler, "PROGRAM_BYTES", -scheduler.TENSORFLOW_BYTES)
        submit_task(queue, photo)
        wait_until(lambda: queue.get_worker().pid != old.pid, "a new worker")
    iteration_count = count_iterations(long)
    wait_until(lambda: count_iterations(long) > iteration_count, "the old worker's run to go on")
    long.stop()
    assert long.ended.wait(TIMEOUT_SECONDS) and len(long.results[0].history) > iteration_count
    wait_until(lambda: not old.is_running(), "the old worker to end")


def test_a_page_may_read_a_job_while_it_is_being_pickled(queue, photo):
    class Page:
        def __reduce__(self):  # caches a property while the job is being pickled, as another thread could
            return str, (job.fingerprint,)

    job = create_plan(photo, **QUICK)
    vars(job)["page"] = Page()
    assert queue.call(getattr, job, "page") == job.fingerprint
