"""The manual's commands, run as written. scripts/check-release runs those that install."""
import re
import shutil
from contextlib import closing

import pytest

from harness.cluster import ENVIRONMENT, Cluster
from harness.mpi import OPENMPI4
from harness.mpi_programs import program
from harness.programs import gromacs
from harness.tools import ROOT, conda, wait_for

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# Each command, with its exit status and some of what it prints.
IN_A_JOB = {
    "hangdog run -- srun ./solver case.ini": (0, "solved case.ini"),
    "hangdog check && hangdog run -- srun ./solver case.ini": (0, "solved case.ini"),
    "hangdog run -- torchrun --nproc-per-node 2 train.py": (0, "trained"),
    "hangdog run --max-silence 30m -- parallel -a tasks.txt": (0, "second task"),
    "hangdog run --on-hang restart --checkpoint 'state.*' --resume 'srun ./solver --from {checkpoint}' "
    "-- srun ./solver": (0, "solved --from"),
}
WHILE_IT_HANGS = {
    "hangdog why 4711": (1, "job 4711 may be stuck"),
    "hangdog why 4711 --out stuck-4711": (1, "Evidence: stuck-4711/"),
    "hangdog why --pid 31337": (1, "sleep (pid 31337)"),
    "hangdog status": (1, "1 of 1 job is hung or suspect"),
    "hangdog status 4711": (1, "suspect"),
    "hangdog status --all": (2, "only root"),
}
AFTERWARDS = {
    "hangdog explain slurm-4711.out launcher.o4711": (0, "never finished"),
    "sacct -P -j 4711 -o JobID,State,ExitCode,Elapsed,TotalCPU,NCPUS,NodeList | hangdog explain slurm-4711.out -":
        (0, "The job ran for"),
    "hangdog explain train.err dumps/": (0, "ank 1"),
    "hangdog explain hangdog-4711": (0, "Task 2 hung"),
    "zcat job.out.gz | hangdog explain -": (0, "cancelled"),
    "parallel -a hangdog-4711/rerun.txt": (0, "second task"),
    "sacct -PD -S now-30days -o JobID,JobIDRaw,JobName,State,ExitCode,End,NodeList | hangdog history --import -":
        (0, "imported 1 job"),
    "hangdog history": (0, "n3: 1 of"),
    'sbatch --exclude="$(hangdog history --exclude-list)" job.sh': (0, "Submitted batch job"),
}
FILES = {
    "solver": '#!/bin/sh\n[ $# -gt 0 ] || { echo 1 > state.1; kill -SEGV $$; }\necho "solved $*"\n',
    "task": '#!/bin/sh\n[ -e mended ] || sleep 600\necho second task\n',
    "train.py": "print('trained')\n",
    "tasks.txt": "echo first task\n./task\n",
    "job.sh": "#!/bin/sh\ntrue\n",
    "stuck.sh": "#!/bin/sh\nhangdog run --max-silence 2s -- parallel -a tasks.txt\necho farm over\nsrun sleep 600\n",
    # The test cluster keeps no accounts. This prints the columns asked for.
    "sacct": """#!/bin/bash
declare -A row=([JobID]=4711 [JobIDRaw]=4711 [State]=NODE_FAIL [NodeList]=n3 [Elapsed]=00:01:00 [End]=$(date +%FT%T))
IFS=, read -ra columns <<<"${*: -1}"
for name in "${columns[@]}"; do cells+=("${row[$name]}"); done
IFS='|'; echo "${columns[*]}"; echo "${cells[*]}"
""",
}


def test_every_command_of_the_manual_is_run_here():
    shown = {match.split("  #")[0].strip() for page in PAGES if page.name not in ("install.md", "reference.md")
             for match in re.findall(r"^    ((?:hangdog|sacct|sbatch|parallel|zcat) .*)", page.read_text(), re.M)}
    assert shown == {*IN_A_JOB, *WHILE_IT_HANGS, *AFTERWARDS}


def test_the_manuals_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^)]*)\)", page.read_text()):
            text = (page.parent / (file or page.name)).read_text()
            headings = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
                        for title in re.findall(r"^#+ (.*)", text, re.M)]
            assert not anchor or anchor in headings, (page, file, anchor)


@pytest.fixture
def cluster_at_4711(sandbox):
    with closing(Cluster("FirstJobId=4711")) as nodes:
        yield nodes


def test_the_manuals_commands_run(cluster_at_4711, sandbox):
    cluster, folder = cluster_at_4711, sandbox.folder
    for name, text in FILES.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    shutil.copy(ROOT / "tests/logs/written/launcher.out", folder / "launcher.o4711")
    shutil.copy(ROOT / "tests/logs/real/gloo-timeout.log", folder / "train.err")
    shutil.copytree(ROOT / "tests/logs/dumps/behind", folder / "dumps")
    (folder / "torchrun").symlink_to(conda("torch") / "bin/torchrun")

    def typed(command, *through):
        return cluster.run("env", f"PATH={folder}:{sandbox.hangdog.parent}:/usr/bin", f"HANGDOG_HOME={folder}/home",
                           *through, "bash", "-o", "pipefail", "-c", command, cwd=folder, check=False)

    def run_all(commands, *through):
        for command, (status, words) in commands.items():
            done = typed(command, *through)
            assert done.returncode == status and words in done.stdout + done.stderr, done

    def await_in_log(words):
        log = folder / "slurm-4711.out"
        wait_for(lambda: log.exists() and words in log.read_text(), f"{words!r} in the job's output")

    typed("sbatch -n1 stuck.sh")
    await_in_log("farm over")
    # The login node has process ids of its own.
    cluster.run("sh", "-c", "echo 31336 > /proc/sys/kernel/ns_last_pid; "
                "setpriv --reuid=tester --regid=tester --clear-groups sleep 600 >/dev/null 2>&1 &", root=True)
    run_all(WHILE_IT_HANGS)
    typed("scancel 4711")
    await_in_log("CANCELLED")
    typed("touch mended; gzip < slurm-4711.out > job.out.gz")
    run_all(AFTERWARDS)
    run_all(IN_A_JOB, "salloc", "-N1", "-n1")


@pytest.mark.parametrize("example, page", [("solver", "clusters"), ("restart", "restarts")])
def test_the_manuals_batch_scripts_run(cluster, sandbox, build, example, page):
    script = (ROOT / "examples" / f"{example}.sbatch").read_text()
    assert script in (ROOT / "docs" / f"{page}.md").read_text()
    (sandbox.folder / "job.sbatch").write_text(script)
    (sandbox.folder / "solver").symlink_to(program(build, "missing_six.c", OPENMPI4)[0])
    gromacs(sandbox, 100)
    cluster.run("env", *(f"{name}={value}" for name, value in ENVIRONMENT.items()),
                f"PATH={sandbox.hangdog.parent}:/usr/bin", "sbatch", "--wait", "job.sbatch", cwd=sandbox.folder)
    assert (sandbox.folder / "confout.gro").exists() == (example == "restart")
