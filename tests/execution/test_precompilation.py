"""Precompilation during idle time."""

import psutil
from web import TIMEOUT_SECONDS, wait_until

from holotf.api import create_plan
from holotf.bench import PRESETS, Slm
from holotf.dashboard import compare_runs
from holotf.execution import Scheduler, Task, Worker, precompilation, process
from holotf.teaching import comparison


def test_after_precompilation_no_change_of_algorithm_levels_or_panel_compiles(photo, tmp_path, monkeypatch):
    monkeypatch.setenv("HOLOTF_CACHE", str(tmp_path))
    monkeypatch.setattr(precompilation, "LEVELS", (2, 256))
    monkeypatch.setattr(precompilation, "ALGORITHMS", ("gs", "gs-classic"))
    monkeypatch.setattr(process, "_lower_priority", lambda _: None)  # at idle priority, other tests would starve it
    before, queue = set(psutil.Process().children()), Scheduler()

    def run_scheduler(panels=(), **options):
        job = create_plan(photo, **{"size": (64, 64), "algorithm": "gs", "iterations": 2} | options)
        queue.submit(
            task := Task([job], lambda: True, (0,), precompilation.list_likely_changes(job, panels) if panels else ())
        )
        assert task.ended.wait(TIMEOUT_SECONDS) and task.results
        return {path: path.stat().st_ino for path in tmp_path.iterdir()}

    def list_background_workers():
        return [child for child in set(psutil.Process().children()) - before if child.pid != queue.get_worker().pid]

    run_scheduler([Slm.simulated((80, 48))])
    wait_until(list_background_workers, "the helper")
    wait_until(lambda: not list_background_workers(), "the helper to end")
    stored = run_scheduler()
    for change in ({"algorithm": "gs-classic"}, {"levels": 256}, {"size": (80, 48)}):
        assert run_scheduler(**change) == stored
    assert run_scheduler(size=(48, 80)) != stored
    psutil.Process(queue.get_worker().pid).kill()


def test_a_background_worker_has_the_lowest_priority():
    worker = Worker(quiet=True, background=True)
    assert psutil.Process(worker.pid).nice() == 19


def test_a_real_panel_is_precompiled_with_all_its_levels_and_one_frame(photo):
    job = precompilation.apply_change(create_plan(photo, frames=4), {"panel": PRESETS["holoeye-pluto"]})
    assert job.fingerprint == create_plan(photo, slm="holoeye-pluto").fingerprint


def test_the_compare_page_precompiles_each_size_and_the_papers_panel(photo):
    job, *_ = comparison.build_experiment(photo)
    expected = [comparison.build_experiment(photo, size=(side, side)) for side in comparison.SIDES]
    expected.append(comparison.build_experiment(photo, binary=True))
    actual = [precompilation.apply_change(job, change) for change in compare_runs.CHANGES]
    assert [each.fingerprint for each in actual] == [jobs[0].fingerprint for jobs in expected]
