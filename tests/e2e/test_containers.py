"""Jobs in conda-forge's Apptainer, as the ordinary user of the test cluster."""
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.mpi import MPICH4
from harness.mpi_programs import program
from harness.programs import hangs
from harness.reports import observed
from harness.tools import conda


def libraries_of(program):
    return re.findall(r"(/\S+) \(0x", subprocess.run(["ldd", program], capture_output=True, text=True).stdout)


def make_image(path, files):
    """`files` says where in the image each file goes. A path that ends in .sif is packed, and another is a folder."""
    root = path.with_suffix(".root")
    for inside, outside in files.items():
        (root / inside.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(outside, root / inside.lstrip("/"))
    tools = conda("apptainer") / "bin"
    subprocess.run([tools / "apptainer", "--quiet", "build", *([] if path.suffix else ["--sandbox"]), path, root],
                   check=True, env={"PATH": f"{tools}:/usr/bin", "HOME": root.parent})
    shutil.rmtree(root)
    return path


def with_libraries(programs):
    return programs | {library: library for outside in programs.values() for library in libraries_of(outside)}


@pytest.fixture(scope="module")
def image(public, build):
    """Its programs are nowhere else under these names."""
    return make_image(public / "solver.sif", with_libraries({
        "/bin/sh": "/bin/dash", "/app/hangs": program(build, "collectives.c", MPICH4)[0],
        "/app/healthy": program(build, "healthy.c", MPICH4)[0], "/app/threads": hangs(build, "mutex_cycle")[0],
        "/bin/srun": "/usr/bin/env"}))


@pytest.fixture
def submit(cluster, sandbox):
    """Runs a script to its end. Each node gets a /dev/fuse of its own that users may open, as on a cluster."""
    for node in ("n1", "n2"):
        cluster.run("sh", "-c", "mkdir /run/devices && mount -t tmpfs -o dev devices /run/devices && "
                    "mknod -m 666 /run/devices/fuse c 10 229 && mount --bind /run/devices/fuse /dev/fuse",
                    node=node, root=True)

    def run(script):
        job = cluster.sbatch(sandbox, f"PATH=$PATH:{conda('apptainer')}/bin; export UCX_TLS=self,tcp\n{script}",
                             "-N2", "--ntasks-per-node=2")
        job.status = job.wait()
        return job
    return run


@pytest.mark.parametrize("options", ["", "--pid --ipc"])
def test_a_deadlock_across_nodes_is_ended_with_the_line_from_the_image(submit, image, options):
    job = submit(f"hangdog run -- mpirun.mpich -n 3 apptainer exec {options} {image} /app/hangs other_call")
    report = job.report()
    assert (job.status, report["cause"], report["proven"]) == (124, "collective-mismatch", True)
    assert report["culprits"]["ranks"] == [1] and report["where"]["file"].endswith("collectives.c")
    assert "may be stuck" not in job.output and "in part" not in job.output


@pytest.mark.parametrize("launch", ["mpirun.mpich -n 3", "srun --mpi=pmi2 -n3"])
def test_why_knows_the_ranks_of_containers_that_it_meets_late(submit, sandbox, image, launch):
    submit(f"""{launch} apptainer exec --pid {image} /app/hangs other_call &
               for try in $(seq 15); do hangdog why $SLURM_JOB_ID --watch 1s --json >why
               grep -q collective-mismatch why && break; done""")
    assert json.loads((sandbox.folder / "why").read_text())["culprits"]["ranks"] == [1]


@pytest.mark.parametrize("options", ["", "--containall"])
def test_threads_that_wait_for_each_other_are_ended(submit, image, options):
    job = submit(f"hangdog run --patience 3s -- apptainer exec {options} {image} /app/threads mutex_cycle")
    assert (job.status, job.report()["proven"], observed(job.report(), "mutex-cycle")["threads"]) == (124, True, 2)


def test_a_container_in_a_script_is_ended_unless_it_has_inherited_an_alarm(submit, image):
    script = f"apptainer exec {image} /app/threads mutex_cycle; echo went on"
    assert submit(f"hangdog run --patience 2s -- bash -c '{script}'").status == 124
    timed = submit(f"""hangdog run --patience 2s -- bash -c 'perl -e "alarm 12; exec @ARGV" {script}'""")
    assert timed.status == 0 and "went on" in timed.output


def test_what_leaves_the_container_takes_no_path_from_inside(submit, sandbox, image):
    submit(f"hangdog run -- apptainer exec {image} srun >variables")
    assert "PATH=" in (variables := (sandbox.folder / "variables").read_text())
    assert "/.hangdog" not in variables and "zz-hangdog" not in variables


def test_a_healthy_job_finishes(submit, image):
    # Through shared memory: over TCP this MPICH often stays in MPI_Finalize, also when nobody watches it.
    launch = "UCX_TLS=self,sysv hangdog run --patience 2s -- mpirun.mpich -n 3 -ppn 3"
    job = submit(f"{launch} apptainer exec {image} /app/healthy one_rank_works")
    assert job.status == 0


@pytest.mark.parametrize("before, options", [
    ("", ""), ("", "--cleanenv"), ("LD_PRELOAD=libm.so.6", ""), ("LD_PRELOAD=libm.so.6", "--cleanenv"),
    ("APPTAINERENV_LD_PRELOAD=libm.so.6", "--containall"), ("", "--env LD_PRELOAD=libm.so.6"),
    ("SINGULARITY_BIND=/etc/passwd:/bound", ""), ("", "--env LD_PRELOAD=libm.so.6:$LD_PRELOAD")])
def test_the_recorder_joins_what_the_user_has_set(submit, sandbox, image, before, options):
    (sandbox.folder / "step").write_text(
        f"apptainer exec {options} {image} sh -c 'echo ${{LD_PRELOAD%:}}; echo /bound* $APPTAINER_BIND'")
    submit(f"{before} sh step >bare 2>&1; {before} hangdog run -- sh step >watched 2>&1")
    bare, watched = ((sandbox.folder / name).read_text() for name in ("bare", "watched"))
    assert re.subn(r":?/\.hangdog/\S*libhangdog.so", "", watched) == (bare, 1)


def old_glibc(_):
    prefix = conda("old-glibc")
    (system,) = prefix.glob("*/sysroot/lib64")
    return {"/bin/sh": prefix / "bin/bash"} | {
        f"/lib64/{name}": (system if (system / name).exists() else prefix / "lib") / name
        for name in (Path(library).name for library in libraries_of(prefix / "bin/bash"))}


def musl(folder):
    subprocess.run(["musl-gcc", "-xc", "-", "-o", folder / "hello"], check=True, text=True,
                   input='int puts(const char*); int main() { puts("hello"); }')
    (loader,) = Path("/lib").glob("ld-musl-*")
    return {"/bin/sh": folder / "hello", str(loader): loader}


def same_glibc(_):
    return with_libraries({"/bin/sh": "/bin/dash"})


@pytest.mark.parametrize("files, options", [(old_glibc, ""), (musl, ""), (same_glibc, "--writable"),
                                            (same_glibc, "-ewB /tmp"), (same_glibc, "--env IMAGE=a.sif -w=true")])
def test_an_image_that_cannot_take_the_recorder_runs_as_it_does_bare(submit, sandbox, files, options):
    image = make_image(sandbox.folder / "image", files(sandbox.folder))
    command = f"apptainer exec --no-home --pwd / --no-mount cwd {options} {image} /bin/sh -c 'echo hello $LD_PRELOAD'"
    assert submit(f"{command} >bare 2>&1 && hangdog run -- {command} >watched 2>&1").status == 0
    assert (sandbox.folder / "watched").read_text() == (sandbox.folder / "bare").read_text()
    assert not (image / ".hangdog").exists()


def test_a_site_that_forbids_mounts_is_respected_and_the_user_is_told(submit, cluster, sandbox, image):
    settings = conda("apptainer") / "etc/apptainer/apptainer.conf"
    (sandbox.folder / "site").write_text(settings.read_text().replace("bind control = yes", "bind control = no"))
    for node in ("n1", "n2"):
        cluster.run("mount", "--bind", sandbox.folder / "site", settings, node=node, root=True)
    job = submit(f"hangdog run --max-silence 6s -- mpirun.mpich -n 3 apptainer exec {image} /app/hangs other_call")
    assert (job.status, job.output.count("could not follow the job into its container")) == (124, 1)
    assert "/.hangdog" not in job.output and "Ignoring" not in job.output
