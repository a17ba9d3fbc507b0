"""libhangdog.so must change nothing about the programs that it lands in."""
import socket
import subprocess
import uuid

import pytest

from harness.mpi import MPICH4, MPICH5, OPENMPI4, OPENMPI5
from harness.mpi_programs import program


@pytest.fixture
def preload(prefix):
    return {"LD_PRELOAD": str(prefix / "lib" / "libhangdog.so")}


def output_of(job):
    assert job.wait() == 0
    return job.stdout


def test_it_needs_libc_alone_and_exports_no_mpi_name(preload):
    dynamic = subprocess.check_output(["readelf", "-d", preload["LD_PRELOAD"]], text=True)
    assert "libc.so" in dynamic and "libstdc++" not in dynamic and "libmpi" not in dynamic
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", preload["LD_PRELOAD"]], text=True).split()
    symbols = [symbol.split("@")[0] for symbol in symbols if not symbol.startswith("GLIBC_")]
    assert symbols == ["__gmon_start__", "alarm", "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe",
                       "kill", "killpg", "posix_spawn", "posix_spawnp", "setitimer", "setpgid", "setpgrp", "waitpid"]


@pytest.mark.parametrize("mpi", [OPENMPI4, OPENMPI5, MPICH4, MPICH5], ids=lambda mpi: mpi.name)
def test_results_are_the_same(sandbox, build, preload, mpi):
    command = [*mpi.launch(2), *program(build, "every_call.c", mpi), "exercise"]
    plain = output_of(sandbox.start(command))
    assert "sum" in plain
    assert output_of(sandbox.start(command, env=preload)) == plain


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,now,-z,relro",), ("-no-pie", "-fPIC")], ids=str)
def test_a_weak_mpi_init_stays_null(sandbox, build, preload, flags):
    assert output_of(sandbox.start(build("mpi/weak_mpi.c", None, flags), env=preload)) == "serial\n"


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,now",)], ids=str)
def test_a_library_keeps_its_own_kill_and_alarm(sandbox, build, preload, flags):
    (library,) = build("node/own_names.c", None, ("-shared", "-fPIC", *flags))
    job = sandbox.start(build("node/own_names.c", None, ("-DPROGRAM", library, *flags)), env=preload)
    assert (output_of(job), job.stderr) == ("0.25 2\n", "")


def test_a_later_preload_gets_the_calls_that_it_wraps(sandbox, build, preload):
    (tool,) = build("node/logs_execs.c", None, ("-shared", "-fPIC"))
    for binding in ({}, {"LD_BIND_NOW": "1"}):
        job = sandbox.start(["env", "true"], env={"LD_PRELOAD": f"{preload['LD_PRELOAD']}:{tool}"} | binding)
        assert output_of(job) == "starts true\n"


def test_an_unknown_mpi_gets_its_calls(sandbox, build, preload):
    (library,) = build("mpi/serial_stand_in.c", None, ("-DLIBRARY", "-shared", "-fPIC"))
    assert output_of(sandbox.start(build("mpi/serial_stand_in.c", None, (library,)), env=preload)) == "4321\n"


def test_a_limit_on_file_size_does_no_harm(sandbox, build, preload):
    (library,) = build("mpi/serial_stand_in.c", None, ("-DLIBRARY", "-shared", "-fPIC"))
    command = ["prlimit", "--fsize=4096", *build("mpi/serial_stand_in.c", None, (library,))]
    assert output_of(sandbox.start(command, env=preload)) == "4321\n"


def test_only_mpi_init_greets_the_agent_unless_asked(sandbox, build, preload):
    mark = uuid.uuid4().hex
    environment = preload | {"HANGDOG_MARK": mark}
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind(f"\0hangdog-{mark}")
        agent.listen()
        agent.setblocking(False)

        def greetings(command, **more):
            output_of(sandbox.start(command, env=environment | more))
            count = 0
            while True:
                try:
                    agent.accept()[0].close()
                except BlockingIOError:
                    return count
                count += 1

        assert greetings(["true"]) == 0
        assert greetings(["true"], HANGDOG_GRANT_PTRACE="1") == 1
        assert greetings([*OPENMPI4.launch(2), *program(build, "every_call.c", OPENMPI4), "exercise"]) == 2


def test_calls_that_move_nothing_are_no_progress(sandbox, build):
    command = [*OPENMPI4.launch(2), *program(build, "every_call.c", OPENMPI4), "busy_with_nothing"]
    assert sandbox.watch(command, "--patience", "1s", "--max-silence", "2s").wait() == 124
