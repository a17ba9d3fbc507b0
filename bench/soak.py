"""Real, healthy programs, each of which runs under hangdog without a break until the time is up."""
import re
import shutil
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from accuracy import PATIENCE, keep
from jobs import CONDA, HANGDOG, PROGRAMS, ROOT, mpirun, output_of, prepare, row, running
from pytorch import training

DASK = """
import itertools, distributed
def count_primes(below):
    return sum(all(n % d for d in range(2, int(n ** 0.5) + 1)) for n in range(2, below))
if __name__ == "__main__":
    client = distributed.Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    for batch in itertools.count():
        print(batch, sum(client.gather(client.map(count_primes, range(20000 + batch, 20020 + batch)))), flush=True)
"""
SNAKEFILE = """
rule all:
    input: expand("sums/{n}", n=range(2000))
rule sort:
    output: temp("sorted/{n}.gz")
    shell: "seq 300000 | shuf | sort | gzip > {output}"
rule check:
    input: "sorted/{n}.gz"
    output: "sums/{n}"
    priority: 1
    shell: "zcat {input} | sha1sum > {output}"
"""


def rewrite(path: Path, pattern: str, new: str) -> None:
    path.write_text(re.sub(pattern, new, path.read_text()))


def command_for(program: str, folder: Path) -> list[str]:
    """With work for far longer than a soak."""
    if program in PROGRAMS:
        command = [*mpirun(2), *prepare(program, folder, 2, 10_000)]
        if program == "hpcc":
            rewrite(folder / "hpccinf.txt", r"3000( +Ns)", r"10000\1")
        return command
    if program == "espresso":
        shutil.copytree(ROOT / "tests/programs/inputs/espresso", folder, dirs_exist_ok=True)
        output_of(["sh", "-c", f"{CONDA}/qe/bin/ld1.x < hydrogen.in"], folder)
        rewrite(folder / "md.in", "nstep = 60", "nstep = 1000000")
        return [f"{CONDA}/qe/bin/mpirun", *mpirun(2)[1:], "--mca", "btl", "self,sm", f"{CONDA}/qe/bin/pw.x", "-i",
                "md.in"]
    if program == "pytorch":
        return training("torchrun", 2, "none --steps 100000000 --width 256")
    if program == "dask":
        (folder / "primes.py").write_text(DASK)
        return [f"{CONDA}/jax/bin/python", "primes.py"]
    if program == "snakemake":
        (folder / "Snakefile").write_text(SNAKEFILE)
        return ["snakemake", "--cores", "1", "--scheduler", "greedy"]
    output_of(["cmake", "-S", str(ROOT), "-B", ".", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=RelWithDebInfo"], folder)
    return ["env", "CCACHE_DISABLE=1", "sh", "-c", "while ninja -j1 hangdog; do ninja clean; done"]


def soak(base: Path, minutes: float) -> None:
    for part in ("programs", "runtimes"):
        subprocess.run([ROOT / "scripts/setup", part], check=True)
    patiences: dict[str, list[str]] = {
        "the default patience": [], f"a patience of {PATIENCE} s": ["--patience", f"{PATIENCE}s"]}
    # The kernel shares the CPUs out by session. In a common one, ranks that yield would get next to nothing.
    runs = {}
    for program in [*PROGRAMS, "espresso", "pytorch", "dask", "snakemake", "compile"]:
        for name, options in patiences.items():
            folder = base / f"{program}{''.join(options)}"
            folder.mkdir()
            runs[f"{program}, at {name}"] = folder, ["setsid", HANGDOG, "run", "--out", "report", *options, "--",
                                                     *command_for(program, folder)]
    with ExitStack() as stack:
        jobs = {name: stack.enter_context(running(command, folder, GLOO_SOCKET_IFNAME="lo"))
                for name, (folder, command) in runs.items()}
        start = time.monotonic()
        lasted = dict.fromkeys(jobs, 0.0)
        while time.monotonic() - start < minutes * 60:
            time.sleep(1)
            lasted |= {name: time.monotonic() - start for name, job in jobs.items() if job.poll() is None}
        for name, job in jobs.items():
            folder = runs[name][0]
            said = re.findall(r"hangdog: (suspect|ended task|job \S+ is (?:hung|deadlocked))",
                              (folder / "stderr").read_text(errors="replace"))
            notices = said.count("suspect")
            row(name, f"{lasted[name] / 3600:.2f} hours, {len(said) - notices} endings, {notices} notices",
                "" if job.poll() is None else f"it exited with {job.returncode}")
            if said or job.poll() is not None:
                keep(folder)
