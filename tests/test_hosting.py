import gc
import threading
import time
import weakref
from dataclasses import fields
from unittest.mock import Mock

import pytest
import streamlit as st

import labelsift as ls
from app_driver import finished, opened, with_file, words, workspace_of
from chromium import ROOT
from labelsift.data.files import Upload
from labelsift.detect.detector import Detector
from parts import hosting, tabs
from parts.queueing import Job, Queue
from parts.settings import Settings
from parts.workspace import Request


@pytest.fixture(autouse=True)
def fresh_server(monkeypatch):
    st.cache_resource.clear()
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)  # which would outlast the test


def endless(queue, visitor, long=True):
    def work(job):
        while True:
            job.report("Working", 0)
            time.sleep(0.01)

    queue.watch(job := Job(work, visitor, long), visitor)
    queue.submit(job)
    return job


def test_each_visitor_has_a_share_and_a_place():
    queue = Queue(at_once=2, each=1)
    jobs = [endless(queue, visitor) for visitor in "aabcd"]
    assert list(map(queue.place, jobs)) == [0, 1, 0, 2, 3]
    queue.release(jobs[3], "c")
    queue.release(jobs[2], "b")
    jobs[2].finished.wait()
    assert (queue.place(jobs[1]), queue.place(jobs[4])) == (1, 0)
    for job in jobs:
        queue.release(job, job.visitor)
    assert all(job.finished.wait(30) and not job.succeeded for job in jobs)


def test_long_jobs_hold_up_no_quick_one():
    queue = Queue(at_once=1, each=1)
    long = endless(queue, "a")
    queue.submit(quick := Job(lambda _: 42, "b", False))
    assert quick.finished.wait(30)
    assert (quick.value, long.finished.is_set()) == (42, False)
    queue.release(long, "a")


def test_a_job_goes_on_while_anyone_watches_it():
    queue = Queue(1, 1)
    job = endless(queue, "a")
    assert queue.watch(job, "b")
    queue.release(job, "a")
    assert not job.cancelled.is_set()
    queue.release(job, "b")
    assert job.finished.wait(30)
    assert not queue.watch(job, "c")


def test_too_much_and_too_long_are_refused():
    queue = Queue(1, 1, most_waiting=1)
    jobs = [endless(queue, "a") for _ in "ab"]
    with pytest.raises(ls.InputError, match="Too much"):
        endless(queue, "a")
    for job in jobs:
        queue.release(job, "a")
    late = endless(Queue(1, 1, seconds=0), "a")
    assert late.finished.wait(30)
    assert "longer than a shared server allows" in str(late.error)


def test_work_on_a_sample_is_done_once_and_work_on_an_upload_is_never_shared(pets, monkeypatch):
    audited, find = [], Detector.find
    monkeypatch.setattr(
        Detector, "find", lambda *given: audited.append(given[1].name) or find(*given)
    )
    first, second = (opened(data="iris") for _ in "ab")
    assert (audited, words(first)) == (["iris"], words(second))
    with_file("a.csv", pets.to_csv(index=False).encode(), finished(first.switch_page("data.py")))
    assert "labels look wrong" in words(finished(first.switch_page("overview.py")))
    assert "Data does not travel with a link" in words(opened(data="own"))


def test_a_waiting_visitor_sees_their_place(monkeypatch):
    app, go = opened(data="iris"), threading.Event()
    queue = app.session_state["tab"].queue
    for visitor in range(queue.at_once):
        queue.submit(Job(lambda _: go.wait(60), str(visitor), True))
    shown = app.switch_page("noise_rates.py").run().get("progress")[0].proto.text
    go.set()
    assert shown == "Waiting: number 1 in the queue"
    assert "the estimate is" in words(finished(app))


def test_a_links_settings_wait_for_its_file(pets):
    app = with_file(
        "a.csv", pets.to_csv(index=False).encode(), opened("data", data="own", rate="15")
    )
    assert app.slider(key="rate").value == 15


@pytest.mark.parametrize(("closed", "seconds"), [(True, 120), (False, 3610)])
def test_an_upload_is_deleted_in_the_stated_time(closed, seconds, pets):
    app = with_file("a.csv", pets.to_csv(index=False).encode())
    tab, data = (
        app.session_state["tab"],
        weakref.ref(workspace_of(finished(app.switch_page("joint.py"))).data),
    )
    janitor, runtime = tabs.Janitor(), Mock(is_active_session=lambda _: not closed)
    janitor.tabs.add(tab)
    tab.jobs["sweep"] = None, (job := endless(tab.queue, tab.name))
    janitor.sweep(runtime, time.monotonic() + 10)
    assert (job.cancelled.is_set(), data() is None) == (closed, False)
    janitor.sweep(runtime, time.monotonic() + seconds)
    assert "Your data is not open" in words(finished(app))
    assert runtime.clear_user_info_for_session.called == closed
    del app  # the session ends, and nothing else may hold the data
    gc.collect()
    assert data() is None


def test_a_hosted_copy_has_lower_limits(pets, monkeypatch):
    monkeypatch.setitem(hosting.LIMITS, "rows", 100)
    assert "the limit is 100. That is this server" in words(
        with_file("a.csv", pets.to_csv().encode())
    )
    assert len(ls.load(pets, "species")) == 150


def test_a_full_server_refuses_and_stays_up(pets, monkeypatch):
    monkeypatch.setattr(tabs, "MOST_HELD", 1000)
    app = opened("data", data="iris")
    app.file_uploader[0].set_value(("a.csv", pets.to_csv().encode(), "text/csv"))
    seen = words(app.run())
    for _, job in list(app.session_state["tab"].jobs.values()):
        job.finished.wait()
    assert "as many uploads as it can" in seen + words(app.run())
    assert "iris has 150 rows" in words(finished(app))


@pytest.mark.parametrize("option", ["labels", "true_labels", "annotations", "text_encoder"])
def test_a_visitor_names_no_path_and_no_model(option, pets, tmp_path):
    pets.to_csv(path := tmp_path / "secret.csv")
    request = Request(Upload("a.csv", pets.to_csv().encode()), {option: str(path)})
    with pytest.raises(ls.InputError, match="menu"):
        request.load(Job(print, "", False), local=False)


def test_every_parameter_of_a_link_is_documented():
    page = (ROOT / "docs" / "links.md").read_text("utf-8")
    assert [own.name for own in fields(Settings) if f"`{own.name}`" not in page] == []
