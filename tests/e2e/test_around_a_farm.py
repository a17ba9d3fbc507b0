"""A task that only waits may be a helper, which a sibling or the script will end."""
import os
import signal
import subprocess

import pytest

from harness.reports import wait_for_veto
from harness.tools import PYTHON

QUICK = ("--patience", "0.5s")
HOLDER = """
import os, signal, threading
stop = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stop.set())
print(os.getpid(), file=open("pid", "w"), flush=True)
stop.wait()
"""


@pytest.mark.parametrize("farm", ["xargs -P2 -d '\\n' -n1 sh -c", "parallel --will-cite -j2"],
                         ids=["xargs", "parallel"])
def test_a_task_that_only_waits_is_left_to_a_sibling_that_may_signal_it(sandbox, farm):
    (sandbox.folder / "holder.py").write_text(HOLDER)

    def start(name, last_words):
        (sandbox.folder / name).write_text(f"{PYTHON} ../holder.py\nsleep 5; {last_words}\n")
        return sandbox.watch(["sh", "-c", f"mkdir {name}.d; cd {name}.d; {farm} < ../{name}"], *QUICK)
    released, forgotten = start("released", "kill $(cat pid)"), start("forgotten", "true")
    assert (released.wait(), forgotten.wait()) == (0, 124)


def test_a_sibling_that_waits_its_turn_is_stuck_only_without_a_time_out(sandbox):
    (sandbox.folder / "holder.py").write_text(HOLDER)

    def start(name, wait):
        holder = f"flock turn {PYTHON} ../holder.py"
        (sandbox.folder / name).write_text(f"{holder}\nuntil [ -s pid ]; do sleep 0.1; done; {wait}\n")
        return sandbox.watch(["sh", "-c", f"mkdir {name}.d; cd {name}.d; xargs -P2 -d '\\n' -n1 sh -c < ../{name}"],
                             *QUICK)
    impatient = start("impatient", "flock -w 6 turn true || kill $(cat pid)")
    patient = start("patient", "flock turn true")
    assert (impatient.wait(), patient.wait(), patient.report()["culprits"]["tasks"]) == (0, 124, [1])


def test_a_farm_of_helpers_is_left_to_the_script_that_uses_it(sandbox):
    (sandbox.folder / "holder.py").write_text(HOLDER)
    script = f"echo | xargs -P2 {PYTHON} holder.py & read -r line; kill $(cat pid); wait $!"
    job = sandbox.watch(["bash", "-c", script], *QUICK, stdin=subprocess.PIPE)
    wait_for_veto(job, "tasks-run")
    job.process.stdin.close()
    assert job.wait() == 0


DRIVER = f"""import os, signal, subprocess, threading
told = threading.Event()
signal.signal(signal.SIGUSR1, lambda *_: told.set())
farm = subprocess.Popen("echo | xargs -P2 {PYTHON} holder.py", shell=True)
told.wait()
os.kill(int(open("pid").read()), signal.SIGTERM)
farm.wait()
"""
SUSPENDED_DRIVER = (f"use POSIX; $SIG{{USR1}} = sub {{}}; fork or exec 'echo | xargs -P2 {PYTHON} holder.py'; "
                    "sigsuspend(POSIX::SigSet->new); kill TERM => 0 + `cat pid`; wait")


@pytest.mark.parametrize("driver", [[PYTHON, "-c", DRIVER], ["perl", "-e", SUSPENDED_DRIVER]], ids=["python", "perl"])
def test_a_farm_of_helpers_is_left_to_a_driver_that_waits_for_a_signal(sandbox, driver):
    (sandbox.folder / "holder.py").write_text(HOLDER)
    job = sandbox.watch(driver, *QUICK)
    job.wait_for_output("may yet go on")
    os.kill(job.pid, signal.SIGUSR1)
    assert job.wait() == 0


RECIPES = f"""all: helper user
helper: ; @exec {PYTHON} holder.py
user: ; @FIRST until [ -s pid ]; do sleep 0.1; done; kill $$(cat pid)
"""
HELD_UP = {
    "make by a file": "mkfifo late; (sleep 6; echo > late) & sed 's/FIRST/$(file <late)/' recipes | @ make -j2 -f -",
    "make by its job server": "sed s/FIRST// recipes > inner; "
                              "printf 'all: a b\\na:;@sleep 6\\nb:;+@@ make -f inner' | make -s -j2 -f -",
    "parallel by a semaphore": "parallel --will-cite --semaphore --id turn sleep 6; "
                               f"@ bash -c 'echo | xargs -P2 {PYTHON} holder.py & "
                               "parallel --will-cite --semaphore --fg --id turn true; kill $(cat pid); wait'",
}


@pytest.mark.parametrize("name", HELD_UP)
def test_a_helper_is_left_while_a_launcher_is_held_up_from_outside(sandbox, name):
    (sandbox.folder / "holder.py").write_text(HOLDER)
    (sandbox.folder / "recipes").write_text(RECIPES)
    script = HELD_UP[name].replace("@ ", f"{sandbox.hangdog} run --out report {' '.join(QUICK)} -- ")
    job = sandbox.start(["bash", "-c", script])
    assert job.wait() == 0
    assert "does not count as hung" in job.stderr


def test_a_helper_is_left_while_a_step_beside_it_waits_for_cpus(cluster, sandbox):
    (sandbox.folder / "holder.py").write_text(HOLDER)
    (sandbox.folder / "work.sh").write_text(
        f"echo | xargs -P2 {PYTHON} holder.py &\nsrun --exact -n1 echo ran; kill $(cat pid); wait\n")
    script = """srun --exclusive -N1 sh -c 'touch busy; sleep 12' &
until [ -e busy ]; do sleep 0.1; done
hangdog run --patience 1s -- bash work.sh
"""
    job = cluster.sbatch(sandbox, script, "-N1", "-n1")
    assert (job.wait(), "ran\n" in job.output, "does not count as hung" in job.output) == (0, True, True)


def test_a_stuck_task_is_ended_before_a_second_farm_that_reads_its_results(sandbox):
    (sandbox.folder / "holder.py").write_text(HOLDER)
    script = f"echo | xargs -P2 {PYTHON} holder.py | xargs -P2 -r -n1 echo"
    assert sandbox.watch(["bash", "-c", script], *QUICK).wait() == 124


def test_a_helper_is_left_while_its_launcher_is_between_two_tasks(sandbox):
    def start(name, *farm):
        (sandbox.folder / name).mkdir()
        (sandbox.folder / name).chmod(0o777)
        return sandbox.watch(["env", "-C", name, *farm], *QUICK)
    (sandbox.folder / "holder.py").write_text(HOLDER)
    helper, stop = f"exec {PYTHON} ../holder.py", "until [ -s pid ]; do sleep 0.1; done; xargs kill < pid"
    brief_lines = "\t@sleep 0.03\n" * 200
    (sandbox.folder / "recipes").write_text(f"all: a b\na:;@{helper}\nb:\n{brief_lines}\t@{stop}\n")
    naps = "seq() > 1 and select(undef, undef, undef, 1) for 1..8"
    jobs = [start("brief", "make", "-j2", "-f", "../recipes"),
            start("delayed", "parallel", "--will-cite", "-j2", "--sshdelay=0.1", "--delay=8", ":::", helper, stop),
            start("expression", "parallel", "--will-cite", "-j2", f"eval {{= {naps} =}}", ":::", helper, stop)]
    assert [job.wait() for job in jobs] == [0, 0, 0]
