import shutil
import threading
import time
from concurrent.futures import CancelledError

import pytest

from fslviz.app.work import turns
from fslviz.app.work.jobs import Jobs
from fslviz.progress import progress
from served import ROOT, serving, streamlit_run
from visitor import visiting


def test_clicks_go_in_order_and_before_background_work(monkeypatch):
    monkeypatch.setattr(turns, "_LONGEST_TURN", 60)
    order, threads = [], []

    def work(name):
        with turns.in_turn(background=name == "background"):
            order.append(name)

    with turns.in_turn():
        for name in ("background", "first", "second"):
            threads.append(threading.Thread(target=work, args=(name,)))
            threads[-1].start()
            while len(turns._waiting) < len(threads):
                time.sleep(0.001)
        assert order == []
    for thread in threads:
        thread.join()
    assert order == ["first", "second", "background"]


def test_a_long_click_does_not_shut_others_out(monkeypatch):
    monkeypatch.setattr(turns, "_LONGEST_TURN", 0.01)

    def click():
        with turns.in_turn():
            done.set()

    with turns.in_turn():
        done = threading.Event()
        threading.Thread(target=click).start()
        assert done.wait(30)


def steps(begun, count=10**9):
    with progress("Counting", count) as advance:
        begun.set()
        for _ in range(count):
            advance(1)
    return count


def test_a_job_lasts_until_its_last_owner_leaves():
    jobs, begun, calls = Jobs(megabytes=10), threading.Event(), []
    running = jobs.ask("ann", "lane", "endless", lambda: steps(begun), 1)
    assert jobs.ask("bo", "lane", "endless", calls.clear, 1) is running
    queued = jobs.ask("ann", "lane", "next", lambda: calls.append("next"), 1)
    assert begun.wait(30)
    jobs.release(lambda owner, job: owner == "ann")
    assert queued.future.cancelled() and not running.future.done()
    jobs.release(lambda owner, job: owner == "bo")
    with pytest.raises(CancelledError):
        running.future.result(30)
    assert calls == [] and jobs.find("lane", "endless") is None


def test_results_are_kept_within_a_size_but_owned_ones_always():
    jobs, calls = Jobs(megabytes=10), []

    def result(key):
        return jobs.ask("ann", "lane", key, lambda: calls.append(key) or key, megabytes=6).future.result(30)

    assert list(map(result, "abab")) == list("abab") and calls == ["a", "b"]
    jobs.release(lambda owner, job: True)
    assert list(map(result, "ba")) == ["b", "a"] and calls == ["a", "b", "a"]


def test_a_job_that_failed_is_not_kept():
    jobs = Jobs(megabytes=10)
    with pytest.raises(ZeroDivisionError):
        jobs.ask("ann", "lane", "failing", lambda: 1 / 0, 1).future.result(30)
    jobs.release(lambda owner, job: True)
    assert jobs.ask("ann", "lane", "failing", lambda: 2, 1).future.result(30) == 2


WAITS_FOR_AN_ENDLESS_JOB = """
from pathlib import Path
from fslviz.app.work.background import when_ready
from fslviz.progress import progress

def endless():
    try:
        with progress("Counting", 10**12) as advance:
            Path("begun").touch()
            while True:
                advance(1)
    finally:
        Path("ended").touch()

when_ready("Counting", "runs", "endless", endless, patience=0)
"""


def test_closing_a_tab_cancels_its_job(tmp_path):
    def comes(name):
        deadline = time.monotonic() + 90
        while not (tmp_path / name).exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        return (tmp_path / name).exists()

    (tmp_path / "page.py").write_text(WAITS_FOR_AN_ENDLESS_JOB)
    shutil.copytree(ROOT / ".streamlit", tmp_path / ".streamlit")
    with serving(streamlit_run("page.py"), tmp_path, cwd=tmp_path) as url:
        with visiting(url) as visitor:
            visitor.open("")
            assert comes("begun") and not (tmp_path / "ended").exists()
        assert comes("ended")
