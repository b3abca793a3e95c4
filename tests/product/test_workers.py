import os
import signal
import subprocess
import sys
import time

import pytest
from distributed import Client, LocalCluster

from armaspec import InputError
from armaspec.tasks.runner import Runner, Task

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends signals")


def test_on_dask_only_the_task_that_kills_its_worker_is_lost():
    def square(x):
        return os._exit(1) if x == 0 else x * x

    settings = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(**settings, scheduler_kwargs={"allowed_failures": 0}) as cluster,
        Client(cluster) as client,
    ):
        outcomes = list(Runner(1, client).outcomes(square, [Task(x, (x,)) for x in range(5)]))
    assert [outcome.task.key for outcome in outcomes if outcome.death] == [0]
    assert sorted(outcome.result for outcome in outcomes if not outcome.death) == [1, 4, 9, 16]


def test_workers_never_compute_with_another_version_of_a_prior(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = "from armaspec.priors import Uniform\nNAME = {!r}\n"
    source += "class Mine(Uniform):\n    name = property(lambda self: NAME)\n"
    runner = Runner(2, checkpoints=tmp_path / "saved", progressbar=False)
    for name in ["first", "edited"]:
        (tmp_path / "own_prior.py").write_text(source.format(name))
        monkeypatch.delitem(sys.modules, "own_prior", raising=False)
        module = __import__("own_prior")
        assert runner.map(lambda prior: prior.name, [(module.Mine(),)], "") == [name]
    module.NAME = "set while running"
    with pytest.raises(InputError, match="other values on a worker"):
        runner.map(lambda prior: prior.name, [(module.Mine(),)], "")


COMMAND = """
import hashlib, os, time
from armaspec.cli import main

def work():
    os.write(1, b"started\\n")
    time.sleep(60)

@main.command()
def workers():
    from armaspec.tasks import Runner
    Runner(2, progressbar=False).map(work, [(), ()], "")

@main.command()
def compiled():
    os.write(1, b"started\\n")
    hashlib.pbkdf2_hmac("sha256", b"", b"", 10**9)

@main.command()
def swallowed():
    class Finalised:
        def __del__(self):
            work()
    Finalised()
    time.sleep(60)

@main.command()
def converted():
    try:
        work()
    except KeyboardInterrupt:
        raise IndexError

main()
"""


def stopped(command, stop):
    """What the command says on being stopped. Its pipes close only when its workers have ended too."""
    arguments = [sys.executable, "-c", COMMAND, command]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(arguments, text=True, start_new_session=True, **pipes) as process:
        assert process.stdout.readline() == "started\n"
        time.sleep(0.1)
        stop(process)
        try:
            return process.communicate(timeout=10)[1], process.returncode
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise


@posix_only
@pytest.mark.parametrize("command", ["workers", "compiled", "swallowed", "converted"])
def test_ctrl_c_ends_a_command_promptly_and_cleanly(command):
    said, code = stopped(command, lambda process: os.killpg(process.pid, signal.SIGINT))
    assert (said.strip(), code) == ("Aborted!", 1)


@posix_only
def test_workers_end_with_a_killed_parent():
    _, code = stopped("workers", subprocess.Popen.kill)
    assert code == -signal.SIGKILL
