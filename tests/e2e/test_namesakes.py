"""Wrappers and programs that have a launcher's name, and a plan of their own."""
import os
import shutil
import subprocess

import pytest

from harness.mpi import OPENMPI4
from harness.mpi_programs import program
from harness.programs import hangs
from harness.reports import assert_ended, assert_vetoed
from harness.tools import PYTHON, require

QUICK = ("--patience", "1s")


@pytest.mark.parametrize("name, farm", [("mpirun.py", []), ("mpirun_sweep.py", ["xargs", "-P2"])])
def test_a_script_with_a_launchers_name_keeps_its_own_time_out(sandbox, build, name, farm):
    (sandbox.folder / name).write_text(
        "import subprocess, sys, threading\nchild = subprocess.Popen(sys.argv[1:])\n"
        "threading.Timer(4, child.kill).start()\nchild.wait()\nprint('went on')")
    job = sandbox.watch([PYTHON, name, *farm, *hangs(build, "mutex_cycle")], *QUICK)
    assert (job.wait(), job.stdout) == (0, "went on\n")


@pytest.mark.parametrize("name", ["mpirun.py", "mpirun_driver.py"])
def test_a_script_with_a_launchers_name_may_wait_for_input(sandbox, build, name):
    (sandbox.folder / name).write_text(
        "import select, subprocess, sys\nhelper = subprocess.Popen(sys.argv[1:])\n"
        "select.select([0], [], [])\nhelper.kill()")
    job = sandbox.watch([PYTHON, name, *hangs(build, "lost_wakeup")], *QUICK, stdin=subprocess.PIPE)
    assert_vetoed(job, "outside")
    job.process.stdin.close()
    assert job.wait() == 0


@pytest.mark.parametrize("name", ["parallel", "paramrun", "torchrun"])
def test_a_script_in_another_language_with_such_a_name_keeps_its_own_timer(sandbox, build, name):
    (sandbox.folder / name).write_text(
        "$child = fork or exec @ARGV; select(undef, undef, undef, 1) for 1..5; kill TERM => $child; print 'went on'")
    job = sandbox.watch(["perl", name, *hangs(build, "lost_wakeup")], *QUICK)
    assert (job.wait(), job.stdout) == (0, "went on")


@pytest.mark.parametrize("change", ["delete $ENV{PARALLEL_PID}", "$ENV{PARALLEL_PID} = 1"])
def test_a_script_that_changes_the_mark_of_gnu_parallel_is_not_gnu_parallel(sandbox, build, change):
    (sandbox.folder / "parallel").write_text(
        f"{change}; $child = fork or exec @ARGV; select(undef, undef, undef, 1) for 1..5; kill TERM => $child")
    job = sandbox.watch(["env", "PARALLEL_PID=2", "perl", "parallel", *hangs(build, "lost_wakeup")], *QUICK)
    assert_vetoed(job, "ancestor-timer")
    assert job.wait() == 0


@pytest.mark.parametrize("name", ["mpirun.pl", "parallel", "tskserver"])
def test_a_script_in_another_language_with_such_a_name_is_idle_only_while_it_waits_for_its_child(sandbox, build, name):
    (sandbox.folder / name).write_text(
        "$how = shift; $child = fork or exec @ARGV;\n"
        "$how eq 'child' ? wait : select($input = chr 1, undef, undef, undef); kill TERM => $child")
    late, hung = (sandbox.watch(["perl", name, how, *hangs(build, "lost_wakeup")], *QUICK, stdin=subprocess.PIPE)
                  for how in ("input", "child"))
    assert_vetoed(late, "outside")
    late.process.stdin.close()
    assert (late.wait(), hung.wait()) == (0, 124)


def test_a_wrapper_that_has_become_the_launcher_of_its_name_is_that_launcher(sandbox, build):
    mpirun, *options = OPENMPI4.launch(2)
    wrapper = sandbox.folder / os.path.basename(mpirun)
    wrapper.write_text(f'#!/bin/sh\nsleep 2; exec {mpirun} "$@"')
    wrapper.chmod(0o755)
    assert_ended(sandbox.watch([wrapper, *options, *program(build, "chatty.c", OPENMPI4), "deadlock"], *QUICK))


def test_a_module_with_the_name_of_a_launcher_that_ticks_keeps_its_own_time_out(sandbox, build):
    (sandbox.folder / "mamba.py").write_text(
        "import subprocess, sys\ntry:\n    subprocess.run(sys.argv[2:], timeout=4)\n"
        "except subprocess.TimeoutExpired:\n    print('went on')")
    job = sandbox.watch([PYTHON, "-m", "mamba", "run", *hangs(build, "mutex_cycle")], *QUICK)
    assert (job.wait(), job.stdout) == (0, "went on\n")


def test_a_script_with_a_launchers_name_goes_on_after_its_launchers_time_out(sandbox, build):
    (sandbox.folder / "mpirun.sh").write_text('"$@"; echo went on')
    command = [*OPENMPI4.launch(2), "--timeout", "600", *program(build, "chatty.c", OPENMPI4), "deadlock"]
    assert_vetoed(sandbox.watch(["bash", "mpirun.sh", *command]), "ancestor-timer")


@pytest.mark.parametrize("launch", [["torchrun"], ["jsrun"], ["conda", "run"]])
def test_a_wrapper_in_a_bin_folder_with_no_function_keeps_its_own_time_out(sandbox, build, launch):
    (sandbox.folder / "bin").mkdir()
    wrapper = sandbox.folder / "bin" / launch[0]
    wrapper.write_text(f"import os, subprocess\nhang = {hangs(build, 'mutex_cycle')}\n"
                       "try: subprocess.run(hang, timeout=eval(os.environ['LIMIT']))\n"
                       "except subprocess.TimeoutExpired: print('went on')")
    timed, untimed = (sandbox.watch(["env", f"LIMIT={limit}", PYTHON, wrapper, *launch[1:]], *QUICK)
                      for limit in (7, None))
    assert_vetoed(timed, "ancestor-timer")
    assert (timed.wait(), timed.stdout, untimed.wait()) == (0, "went on\n", 124)


@pytest.mark.parametrize("name", ["aprun", "torchrun"])
def test_a_script_that_has_written_over_its_command_line_keeps_its_own_timer(sandbox, build, name):
    (sandbox.folder / name).write_text(
        "$0 =~ s{.*/}{}; $child = fork or exec @ARGV; sleep 1 for 1..7; kill TERM => $child; print 'went on'")
    job = sandbox.watch(["perl", f"./{name}", *hangs(build, "mutex_cycle")], *QUICK)
    assert_vetoed(job, "ancestor-timer")
    assert (job.wait(), job.stdout) == (0, "went on")


def test_a_compiled_wrapper_keeps_its_own_timer(sandbox, build):
    shutil.copy(shutil.which("perl"), sandbox.folder / "aprun")
    plan = "$child = fork or exec @ARGV; sleep 1 for 1..7; kill TERM => $child; print 'went on'"
    job = sandbox.watch(["./aprun", "-e", plan, *hangs(build, "mutex_cycle")], *QUICK)
    assert_vetoed(job, "ancestor-timer")
    assert (job.wait(), job.stdout) == (0, "went on")


@pytest.mark.parametrize("name", ["mpirun", "hydra_pmi_proxy", "uv", "torchrun", "sinit", "make"])
def test_a_compiled_program_keeps_the_timer_of_its_side_thread(sandbox, build, name):
    shutil.copy(*build("node/watchdog_thread.c"), sandbox.folder / name)
    job = sandbox.watch([f"./{name}", "run", *hangs(build, "mutex_cycle")], *QUICK)
    assert_vetoed(job, "ancestor-timer")
    assert (job.wait(), job.stdout) == (0, "went on\n")


def test_a_hang_under_a_compiled_wrapper_is_ended(sandbox, build):
    micromamba = shutil.which("micromamba")
    require(micromamba, "micromamba")
    command = [micromamba, "run", "--prefix", sandbox.folder, *hangs(build, "mutex_cycle")]
    assert_ended(sandbox.watch(command, *QUICK))
