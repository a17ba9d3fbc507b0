"""A restart destroys nothing: it has its input again, and what the last attempt wrote is kept."""
import os
import re
import signal

import pytest

from harness.cluster import shell
from harness.programs import gromacs, lammps
from harness.tools import require, wait_for

RESTART = ["--on-hang", "restart", "--patience", "1s"]
CRASH_ONCE = "if mkdir tried 2> /dev/null; then sleep 0.5; ulimit -c 0; kill -SEGV $$; fi"


def in_shell(sandbox, script):
    return sandbox.start(["bash", "-c",
                          script.replace("WATCH", shell([sandbox.hangdog, "run", "--out", "out", *RESTART, "--"]))])


@pytest.mark.parametrize("script", ["seq 3 > in; WATCH {} < in", "seq 0 3 > in; (read -r header; WATCH {}) < in",
                                    "WATCH {} <<EOF\n1\n2\n3\nEOF", "seq 3 | WATCH {}"])
def test_each_attempt_gets_the_same_input(sandbox, script):
    job = in_shell(sandbox, script.format(shell(["sh", "-c", f"cat; {CRASH_ONCE}"])))
    assert (job.wait(), job.stdout) == (0, "1\n2\n3\n")
    assert (sandbox.folder / "out/attempt-all/job0.out").read_text() == job.stdout * 2


@pytest.mark.parametrize("script", ["WATCH {} <(seq 3)", "seq 3 > in; WATCH {} 3 3< in"])
def test_each_attempt_gets_the_same_on_other_descriptors(sandbox, script):
    job = in_shell(sandbox, script.format(shell(["bash", "-c", f'cat <&"${{0##*/}}"; {CRASH_ONCE}'])))
    assert (job.wait(), job.stdout) == (0, "1\n2\n3\n")
    assert (sandbox.folder / "out/attempt-all/job0.out").read_text() == job.stdout * 2


@pytest.mark.parametrize("reader, status", [("head -n 1", 128 + signal.SIGSEGV), ("echo y", 0)])
def test_a_stream_that_was_read_stops_the_restart(sandbox, reader, status):
    job = in_shell(sandbox, f"yes | WATCH {shell(['sh', '-c', f'{reader}; {CRASH_ONCE}'])}")
    assert (job.wait(), job.stdout.count("y")) == (status, 1)
    assert ("from a pipe" in job.stderr) == (status != 0)


def test_what_the_next_attempt_overwrites_is_kept_and_nothing_else(sandbox):
    script = ("date +%N | tee -a all > log; mkdir -p .deep; cp log .deep/dump; cp log linked/far;"
              " echo same > same; exec 3> ../away/result; "
              f"cat log >&3; {CRASH_ONCE}")
    job = in_shell(sandbox, "mkdir work away other; cd work; ln -s ../other linked; "
                            f"WATCH {shell(['sh', '-c', script])}")
    assert job.wait() == 0 and "in out/attempt-1/" in job.stderr
    first = (sandbox.folder / "work/all").read_text().split()[0]
    kept = {path.name: path.read_text().strip() for path in (sandbox.folder / "work/out/attempt-1").rglob("*")
            if path.is_file()}
    assert kept == {"log": first, "dump": first, "result": first, "far": first}


def test_what_cannot_be_kept_stops_the_restart(sandbox):
    require(os.geteuid() == 0, "root, for a small file system")
    watch = shell(["setpriv", "--reuid=4242", sandbox.hangdog, "run", *RESTART, "--", "sh", "-c",
                   f"head -c 3M /dev/zero > data; {CRASH_ONCE}"])
    job = sandbox.start(["unshare", "-m", "sh", "-c",
                         f"mkdir small; mount -t tmpfs -o size=5m none small; cd small; {watch}; echo $?; "
                         "wc -c < data; find . -name data | wc -l"], user=0)
    assert (job.wait(), job.stdout.split()) == (0, ["139", str(3 << 20), "1"])
    assert "Not restarting" in job.stderr and "free" in job.stderr


def crash(job, name):
    os.kill(job.pid_of(name), signal.SIGSEGV)


def test_lammps_on_standard_input_runs_again_and_its_first_log_is_kept(sandbox):
    lammps(sandbox.folder, 1500)
    log = sandbox.folder / "log.lammps"
    with open(sandbox.folder / "in.melt") as script:
        job = sandbox.watch(["lmp"], *RESTART[:2], stdin=script)
    wait_for(lambda: log.exists() and re.search(r"(?m)^ +100 ", log.read_text()), "the first steps")
    crash(job, "lmp")
    assert job.wait() == 0 and re.search(r"(?m)^ +1500 ", log.read_text())
    assert "Kept" in job.stderr


PULL = ("pull=yes\npull-ngroups=2\npull-ncoords=1\npull-group1-name=first\npull-group2-name=second\n"
        "pull-coord1-groups=1 2\n"
        "pull-coord1-geometry=direction-periodic\npull-coord1-vec=0 0 1\npull-coord1-start=yes\npull-coord1-k=50\n")


@pytest.mark.parametrize("case", ["numbered", "pull", "script", "script with -cpi"])
def test_gromacs_resumes_or_is_not_restarted(sandbox, case):
    command = [*gromacs(sandbox, 1200), "-s", "topol.tpr", "-deffnm", "md", "-cpt", "0.003"]
    if case == "pull":
        atoms = "\n".join(map(str, range(1, 1531)))
        (sandbox.folder / "groups.ndx").write_text(f"[ System ]\n{atoms}\n[ first ]\n1 2 3\n[ second ]\n7 8 9\n")
        (sandbox.folder / "md.mdp").write_text((sandbox.folder / "md.mdp").read_text() + PULL)
        assert sandbox.start(["gmx", "grompp", "-f", "md.mdp", "-n", "groups.ndx", "-maxwarn", "5"]).wait() == 0
    command += {"numbered": ["-cpnum"], "script with -cpi": ["-cpi", "md.cpt"]}.get(case, [])
    (sandbox.folder / "job.sh").write_text(f"echo preparing\n{shell(command)}\n")
    job = sandbox.watch(["bash", "job.sh"] if "script" in case else command, *RESTART[:2])
    wait_for(lambda: len(list(sandbox.folder.glob("md*.cpt"))) >= 2, "two checkpoints")
    if case == "script with -cpi":
        (sandbox.folder / "md_step7.cpt").write_bytes(b"\x00\x02\x9f\x29 as if the crash had cut it short")
    crash(job, "gmx_mpi")
    if case == "script":
        assert job.wait() == 128 + signal.SIGSEGV and "mdrun -cpi md" in job.stderr
    else:
        assert job.wait() == 0 and "Restarting from checkpoint" in (sandbox.folder / "md.log").read_text()
    # GROMACS backs up all that a fresh start would overwrite, and also a checkpoint that the crash has cut short.
    assert not list(sandbox.folder.glob("#md[!_]*"))
