"""Who may use the web app, and what it will touch. Every request goes to the test's own server."""

import re
import signal
import socket
import subprocess
import sys
import time

import httpx2
import pytest

from tests.support import pets
from tests.support.scripted import failure, teacher_saying
from tests.support.web import Access, Held, seen, serving

RUN = "/prompts/Pets/run"
BARK = {"field-0": "It barks"}


def finished(client, response):
    """The page of a job, once it has stopped following it."""
    assert response.status_code == 204, response.text
    for _ in range(600):
        text = client.get(response.headers["location"]).text
        if 'tabindex="-1" data-live' not in text:
            return text
        time.sleep(0.1)
    pytest.fail("The job did not end.")


def test_other_sites_and_host_names_are_refused(project, web):
    project.prompt()
    student = project.serve(pets.truth)
    port = web.base_url.port
    for headers in (
        {"Host": f"other.test:{port}"},
        {"Host": f"localhost.other.test:{port}"},
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert web.get(RUN, headers=headers).status_code == 403, headers
        assert web.post(RUN, data=BARK, headers=headers).status_code == 403, headers
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert web.get(RUN, headers=link).status_code == 200
    assert web.post(RUN, data=BARK, headers=link).status_code == 403
    assert not student.requests
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert "dog" in web.post(RUN, data=BARK, headers=own).text


def test_any_address_but_loopback_needs_the_token(project):
    access = Access.on("0.0.0.0")  # Only the rules: the server itself stays on loopback.
    with serving(access) as client:
        for path in ("/", "/health", "/static/app.js", "/?token=wrong"):
            assert client.get(path).status_code == 401
        bearer = {"Authorization": f"Bearer {access.token}"}
        assert client.get("/health", headers=bearer).json() == {"status": "ok"}
        assert client.get("/", headers=bearer | {"Host": "other.test"}).status_code == 403
        opened = client.get(f"/?token={access.token}", follow_redirects=True)
        assert (opened.status_code, opened.url.query) == (200, b"")
        assert access.token not in opened.text


def test_a_link_out_of_the_project_is_neither_read_nor_written(project, web, tmp_path):
    outside = project.write("../outside/cases.jsonl", '{"text": "private", "label": "dog"}')
    folder = project.prompt().parent
    project.serve(pets.truth)
    for name, target in {"dataset.jsonl": outside, "results": outside.parent}.items():
        (folder / name).symlink_to(target)
        for response in (web.get("/prompts/Pets/cases"), web.post("/prompts/Pets/evaluate")):
            assert response.status_code == 403
            assert "private" not in response.text
        (folder / name).unlink()
    (project.root / "runs.jsonl").symlink_to(outside)
    assert web.get("/hooks").status_code == 403
    project.write("../outside/prompt.json", pets.SPEC)
    for key in ("..%2F..%2Foutside%2Fprompt.json", str(tmp_path / "outside/prompt.json")):
        assert web.get(f"/prompts/{key}/download").status_code == 404
    assert web.get("/runs/report", params={"run": "Pets@../../../x"}).status_code == 400
    assert len(list(outside.parent.iterdir())) == 2


def test_no_page_shows_a_key(project, web, monkeypatch):
    key = "sk-not-for-any-page"
    project.prompt(cases=pets.cases(12))
    for role in ("student", "teacher"):
        monkeypatch.setenv(f"PROMPT_BETTER_{role.upper()}_API_KEY", key)
        model = project.serve(lambda body: failure(401, f"{key} is wrong"), role)
    failed = [web.post(RUN, data=BARK).text, finished(web, web.post("/prompts/Pets/evaluate"))]
    failed.append(web.get("/hooks").text)
    assert all("[key] is wrong" in text for text in failed)
    paths = ("/", "/optimize", "/board", RUN, "/prompts/Pets/update", "/prompts/Pets/code")
    texts = [web.get(path).text for path in paths]
    texts.append(web.post("/optimize/plan", data={"prompt": "Pets"}).text)
    project.settings(teacher={"base_url": model.url, "model": "m", "api_key": key})
    texts.append(web.get("/").text)
    assert not any(key in text for text in failed + texts)


def test_nothing_that_is_sent_names_code_or_a_file_to_load(project, web):
    project.prompt(cases=pets.cases(12))
    project.write("plug.py", "open('imported', 'w')")
    project.serve(pets.truth)
    teacher = project.serve(pets.truth, "teacher")
    goal = {"goal": "Say which pet it is."}
    upload = {"files": ("a.prompt.toml", b'[metadata]\noutput = "plug.Model"')}
    for response, reason in (
        (web.post("/optimize/plan", data={"prompt": "Pets", "optimizer": "plug:X"}), "Choose an"),
        (web.post("/board", data=goal, files=upload), "a reference ends in"),
        (web.post("/board", data=goal | {"judge": "local:../m.gguf"}), "has to be the student"),
    ):
        assert (response.status_code, reason in response.text) == (400, True), response.text
    assert not (project.root / "imported").exists()
    assert not teacher.requests


def test_a_remote_search_needs_a_yes(project, web, monkeypatch):
    project.prompt(cases=pets.cases(12))
    student = project.serve(pets.truth)
    monkeypatch.setattr("prompt_better.settings.is_loopback", lambda host: False)
    assert (
        f"Spend this on {student.url}" in web.post("/optimize/plan", data={"prompt": "Pets"}).text
    )
    refused = web.post("/optimize", data={"prompt": "Pets"})
    assert (refused.status_code, "may cost money" in refused.text) == (400, True)
    assert web.post("/optimize", data={"prompt": "Pets", "agreed": student.url}).status_code == 204


def test_a_rewrite_that_nothing_tested_needs_a_yes(project, web):
    file = project.prompt()
    project.serve(pets.truth)
    project.serve(teacher_saying("Listen, and name the animal."), "teacher")
    text = finished(web, web.post("/prompts/Pets/update", data={"feedback": "Go by the sound."}))
    promote = re.search(r"/update/\w+/promote", text)[0]
    assert (web.post(promote).status_code, "Listen" in file.read_text()) == (400, False)
    web.post(promote, data={"untested": "on"})
    assert "Listen" in file.read_text()


def test_wrong_addresses_and_values_get_a_sentence(project, web):
    project.prompt(cases=pets.cases(12))
    project.serve(pets.truth)
    for path, status in {
        "/nowhere": 404,
        "/prompts/Nope/run": 404,
        "/optimize/gone": 404,
        "/prompts/Pets/test?index=3": 404,
        "/prompts/Pets/case?id=none": 400,
        "/prompts/Pets/cases?page=x": 400,
        "/prompts/Pets/download?language=cobol": 400,
        "/runs/compare?run=Pets@1": 400,
    }.items():
        response = web.get(path)
        assert (response.status_code, "All prompts" in response.text) == (status, True), path
    plan = web.post("/optimize/plan", data={"prompt": "Pets", "max_calls": "-1"})
    assert (plan.status_code, "max_calls" in plan.text) == (400, True)
    label = {"field-0": "fish", "seen": seen(web.get("/prompts/Pets/case?id=c0"))}
    assert "fish" in web.post("/prompts/Pets/case?id=c0", data=label).text
    assert web.post("/board", content=bytes(33 << 20)).status_code == 413


def test_a_port_in_use_or_a_short_token_is_explained(project, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "already in use" in project.run("ui", "--no-open", "--port", port).err
        monkeypatch.setenv("PROMPT_BETTER_UI_TOKEN", "short")
        assert "easy to guess" in project.run("ui", "--no-open", "--port", port).err


def test_the_command_serves_until_ctrl_c_and_takes_its_jobs_along(project):
    psutil = pytest.importorskip("psutil")
    project.prompt(cases=pets.cases(12))
    student = project.serve(held := Held(pets.truth))
    command = [sys.executable, "-m", "prompt_better.cli", "ui", "--no-open", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            with httpx2.Client(base_url=url, trust_env=False, timeout=30) as client:
                assert client.get("/health").json() == {"status": "ok"}
                assert client.post("/prompts/Pets/evaluate").status_code == 204
                assert "running already" in client.post("/prompts/Pets/evaluate").text
            deadline = time.monotonic() + 30
            while not student.requests and time.monotonic() < deadline:
                time.sleep(0.05)
            children = psutil.Process(process.pid).children()
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=20)[1]
        finally:
            process.kill()
            held.release()
    assert process.returncode == 130
    _, left = psutil.wait_procs(children, timeout=1)
    assert children
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)
