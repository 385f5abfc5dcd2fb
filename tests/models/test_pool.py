import threading

import pytest

from tests.support import pets
from tests.support.scripted import HANG_UP, ScriptedModel, failure


def serve_pool(project, *scripts, listed=None):
    devices = [ScriptedModel(script) for script in scripts]
    for device, name in zip(devices, listed or [], strict=False):
        device.listing = {"data": [{"id": name}]}
    project.models += devices
    project.settings(student={"base_url": [device.url for device in devices], "model": "m"})
    return devices


def test_every_device_works_at_once(project):
    project.prompt(cases=pets.cases(16))
    barrier = threading.Barrier(8, timeout=30)
    devices = serve_pool(project, *[lambda body: (barrier.wait(), pets.truth(body))[1]] * 8)

    assert project.report("evaluate")["accuracy"] == 1
    assert [len(device.requests) for device in devices] == [2] * 8


def test_work_goes_to_whichever_device_is_free(project):
    project.prompt(cases=pets.cases(20))
    stuck, done = threading.Event(), threading.Event()

    def slow(body):
        stuck.set()
        done.wait(30)
        return pets.truth(body)

    def quick(body):
        stuck.wait(30)
        if len(devices[1].requests) == 19:
            done.set()
        return pets.truth(body)

    devices = serve_pool(project, slow, quick)

    assert project.report("evaluate")["accuracy"] == 1
    assert [len(device.requests) for device in devices] == [1, 19]


@pytest.mark.parametrize("fault", [HANG_UP, failure(404)])
def test_a_device_that_drops_out_is_left_behind(project, fault):
    project.prompt(cases=pets.cases(120))
    devices = serve_pool(
        project, lambda b: fault if len(devices[0].requests) > 2 else pets.truth(b), pets.truth
    )

    report = project.report("evaluate")

    assert report["outcomes"] == {"answered": 120}
    assert len(devices[0].requests) <= 10
    assert devices[0].url in report["usage"]["student"]["caveats"][0]


def test_devices_with_different_models_are_refused(project):
    project.prompt(cases=pets.cases(6))
    devices = serve_pool(project, pets.truth, pets.truth, listed=["small", "large"])

    outcome = project.run("evaluate")

    assert (outcome.code, devices[0].requests, devices[1].requests) == (1, [], [])
    assert f"{devices[1].url} has large" in outcome.err
    assert project.run("doctor", "--json").json[-1]["findings"][0]["status"] == "problem"


def test_a_candidates_cases_stay_on_one_device(project):
    project.prompt(cases=pets.cases(240))
    barrier = threading.Barrier(2, timeout=30)

    def in_step(body):
        if sum(len(device.requests) for device in devices) <= 18:
            barrier.wait()
        return pets.needs_demos(body)

    devices = serve_pool(project, *[in_step] * 2)

    assert project.report("optimize", "--num-candidates", 2)["verdict"] == "improved"
    for device in devices:
        assert len({len(body["messages"]) for body in device.requests[:7]}) == 1
