"""Watching changes nothing: not what starts, not what a signal does, and not what a call returns."""
import os
import re
import signal
import subprocess
import time

import pytest

from harness.cluster import shell
from harness.mpi import OPENMPI4, OPENMPI5
from harness.mpi_programs import program
from harness.tools import PYTHON, require, wait_for


def assert_the_same(sandbox, command, **options):
    """Returns the output."""
    bare, watched = sandbox.start(command, **options), sandbox.watch(command, **options)
    assert (watched.wait(), watched.stdout, watched.stderr) == (bare.wait(), bare.stdout, bare.stderr)
    assert bare.wait() == 0
    return bare.stdout


def compile_here(sandbox, source, *command):
    assert sandbox.start(["sh", "-c", 'echo "$0" | "$@" -xc -', source, *command]).wait() == 0


def test_each_private_library_keeps_its_own_mpi(sandbox):
    for number in (1, 2):
        compile_here(sandbox, f"int MPI_Init() {{ return 0; }} int MPI_Bcast(int* data) {{ return *data = {number}; }} "
                     "int solve() { int data; MPI_Init(); return MPI_Bcast(&data); }",
                     "gcc", "-shared", "-fPIC", "-o", f"serial{number}.so")
    script = ("from ctypes import CDLL; one, two = CDLL('./serial1.so'), CDLL('./serial2.so'); print(one.solve()); "
              "from mpi4py import MPI; print(two.solve(), one.solve(), MPI.COMM_WORLD.bcast(7))")
    assert assert_the_same(sandbox, [*OPENMPI4.launch(1), PYTHON, "-c", script]) == "1\n2 1 7\n"
    job = sandbox.watch([*OPENMPI4.launch(2), PYTHON, "-c", script + "; MPI.COMM_WORLD.recv()"])
    assert (job.wait(), job.report()["proven"]) == (124, True)


@pytest.mark.parametrize("mpi", [OPENMPI4, OPENMPI5], ids=lambda mpi: mpi.name)
def test_a_wait_for_a_failed_receive_returns_what_it_would(sandbox, build, mpi):
    command = [*mpi.launch(2), *program(build, "truncates.c", mpi)]
    bare, watched = sandbox.start(command), sandbox.watch(command)
    assert (watched.wait(), watched.stdout) == (bare.wait(), bare.stdout)
    assert bare.stdout.count("returned") == 2


def test_a_call_that_is_not_there_is_not_found(sandbox, build):
    (plugin,) = build("mpi/probes.c", None, ("-DPLUGIN", "-shared", "-fPIC"))
    assert assert_the_same(sandbox, [PYTHON, "-c", f"import ctypes; ctypes.CDLL('{plugin}').ask()"]) == "0 0 0 0\n"
    assert assert_the_same(sandbox, [*OPENMPI4.launch(1), *program(build, "probes.c", OPENMPI4), plugin]) == "1 0 1 0\n"


@pytest.mark.parametrize("how", ["linked", "preloaded"])
def test_a_profiler_sees_the_true_call_site(sandbox, build, how):
    (plugin,) = build("mpi/probes.c", None, ("-DPLUGIN", "-shared", "-fPIC"))
    (tool,) = program(build, "probes.c", OPENMPI4, "-DPROFILER", "-shared", "-fPIC")
    command = {"linked": program(build, "probes.c", OPENMPI4, tool),
               "preloaded": ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {tool}" exec "$@"', "sh",
                             *program(build, "probes.c", OPENMPI4)]}[how]
    assert "called from /probes" in assert_the_same(sandbox, [*OPENMPI4.launch(1), *command, plugin])


def by_the_plain_path(sandbox, prefix):
    """Words that start a program as a daemon on another node does, with the LD_PRELOAD that the job sees."""
    compile_here(sandbox, "int putenv(char*), execv(char*, char**); "
                 "int main(int count, char** words) { putenv(words[1]); execv(words[2], words + 2); }",
                 "gcc", "-static", "-o", "daemon")
    return ["./daemon", f"LD_PRELOAD={prefix}/lib/hangdog-preload/libhangdog.so"]


@pytest.mark.parametrize("defaults", ["", 'const char* __asan_default_options() { return "detect_leaks=0"; }'],
                         ids=["plain", "with-defaults"])
def test_a_sanitized_program_starts_with_options_of_its_own(sandbox, prefix, defaults):
    compile_here(sandbox, defaults + "void* malloc(unsigned long); int main() { malloc(9); }",
                 "gcc", "-fsanitize=address", "-o", "leaky")
    for starter in ([], by_the_plain_path(sandbox, prefix)):
        assert_the_same(sandbox, ["sh", "-c", 'ASAN_OPTIONS=${ASAN_OPTIONS:-detect_leaks=0} "$@" ./leaky', "sh",
                                  *starter])


@pytest.mark.parametrize("script", [
    "set -u; env | sed -n 's/^LD_/export &/p' > saved; . ./saved; /bin/echo ran",
    "set -u; grep -z ^LD_ /proc/self/environ | tr '\\0' '\\n' > saved; . ./saved; /bin/echo ran",
    'export PLATFORM=linux; sh -c "LD_PRELOAD=libm.so.6:$LD_PRELOAD /bin/echo ran"',
    "printf 'PLATFORM = linux\\nall:; @LD_PRELOAD=libm.so.6:$(LD_PRELOAD) /bin/echo ran' | make -f -",
], ids=["set-u", "from-proc", "shell", "make"])
def test_a_shell_or_make_may_expand_the_preload(sandbox, script):
    assert assert_the_same(sandbox, ["bash", "-c", script]) == "ran\n"


def test_programs_see_a_plain_path_in_the_preload(sandbox):
    job = sandbox.watch(["bash", "-c", f"echo $LD_PRELOAD; {PYTHON} -c 'import os; print(os.getenv(\"LD_PRELOAD\"))'"])
    assert job.wait() == 0
    in_the_shell, in_python = job.stdout.split()
    assert in_the_shell == in_python and re.fullmatch(r"[\w/.-]+", in_python) and os.path.exists(in_python)


@pytest.mark.parametrize("preload", ["$LD_PRELOAD", "libm.so.6:$LD_PRELOAD:libdl.so.2"])
@pytest.mark.parametrize("lister", ["ldd", "ld.so --list"])
def test_ldd_lists_only_what_the_job_would_load(sandbox, preload, lister):
    listed = assert_the_same(sandbox, ["bash", "-c", f"LD_PRELOAD={preload} {lister} /bin/true | cut -d'(' -f1"])
    assert "libc.so.6" in listed and ("libdl.so.2" in listed) == ("libdl" in preload)


def test_a_thread_with_the_least_stack_can_start_a_program_with_many_variables(sandbox):
    require(os.path.exists("/lib32/libc.so.6"), "a 32-bit C library")
    compile_here(sandbox, "".join(f"#include <{name}.h>\n" for name in ("pthread", "spawn", "sys/wait")) +
                 "extern char** environ; void* spawn(void* words) { "
                 "posix_spawnp(0, *(char**)words, 0, 0, words, environ); wait(0); return 0; } "
                 "int main(int count, char** words) { pthread_attr_t small; pthread_t thread; "
                 "pthread_attr_init(&small); pthread_attr_setstacksize(&small, 16384); "
                 "pthread_create(&thread, &small, spawn, words + 1); pthread_join(thread, 0); }",
                 "gcc", "-pthread", "-o", "spawner")
    for count in (300, 1900):
        variables = {f"V{number}": "1" for number in range(count)}
        script = "./spawner /lib32/libc.so.6 && /lib32/libc.so.6; :"
        assert assert_the_same(sandbox, ["bash", "-c", script], env=variables).count("GNU C Library") == 2


def test_a_step_that_cannot_see_the_recorder_starts_without_it(sandbox, prefix):
    step = ["sh", "-c", f"mount -t tmpfs none {prefix}/lib && /bin/echo ran"]
    assert assert_the_same(sandbox, ["unshare", "--map-root-user", "--mount", *step]) == "ran\n"


def test_a_program_for_an_old_c_library_keeps_its_way_to_spawn_a_script(sandbox):
    require(os.uname().machine == "x86_64", "a C library with two versions of posix_spawn")
    (sandbox.folder / "step").write_text("echo ran\n")
    (sandbox.folder / "step").chmod(0o755)
    compile_here(sandbox, '#include <spawn.h>\n#include <sys/wait.h>\n'
                 '__asm__(".symver posix_spawn, posix_spawn@GLIBC_2.2.5"); '
                 'int main(int count, char** words, char** all) { '
                 'posix_spawn(0, "./step", 0, 0, words, all); wait(0); }',
                 "gcc", "-o", "old")
    assert assert_the_same(sandbox, ["./old"]) == "ran\n"


def test_calls_are_recorded_by_the_plain_path_too(sandbox, prefix):
    ranks = [PYTHON, "-c", "from mpi4py import MPI; MPI.COMM_WORLD.recv()"]
    job = sandbox.watch([*OPENMPI4.launch(2), *by_the_plain_path(sandbox, prefix), *ranks])
    assert (job.wait(), job.report()["proven"]) == (124, True)


@pytest.mark.parametrize("call", ["execv(path, words)", "execve(path, words, own)", "execvp(path, words)",
                                  "execvpe(path, words, own)", "execl(path, path, words[1], NULL)",
                                  "execle(path, path, words[1], NULL, own)", "execlp(path, path, words[1], NULL)",
                                  "posix_spawn(0, path, 0, 0, words, own)", "posix_spawnp(0, path, 0, 0, words, own)"],
                         ids=lambda call: call.split("(")[0])
def test_each_way_to_start_a_program_passes_on_what_it_is_given(sandbox, call):
    compile_here(sandbox, "#define _GNU_SOURCE\n" + "".join(
        f"#include <{name}.h>\n" for name in ("spawn", "stdlib", "sys/wait", "unistd")) +
        'int main(int count, char** given) { char *path = given[1], **words = given + 1, *own[999] = {"WHOSE=own"}; '
        f"for (int at = 0; environ[at]; ++at) own[at + 1] = environ[at]; {call}; wait(0); }}", "gcc", "-o", "starter")
    whose = assert_the_same(sandbox, ["./starter", "/usr/bin/printenv", "WHOSE"], env={"WHOSE": "inherited"})
    assert whose == ("own\ninherited\n" if "own" in call else "inherited\n")
    require(os.path.exists("/lib32/libc.so.6"), "a 32-bit C library")
    assert "GNU C Library" in assert_the_same(sandbox, ["./starter", "/lib32/libc.so.6", "word"])


@pytest.mark.parametrize("caller", ["bash -c '%s; true'", "bash -c '%s'", "dash -c '%s'", "bash -c 'env %s'"])
@pytest.mark.parametrize("step", ["./step", "step"])
def test_a_script_without_a_first_line_gets_the_shell_that_its_caller_would_give_it(sandbox, caller, step):
    (sandbox.folder / "step").write_text('echo {1..3} "$0" "$1"\n')
    (sandbox.folder / "step").chmod(0o755)
    bare, watched = (sandbox.start(["sh", "-c", "PATH=$PWD:$PATH; " + caller % f"{prefix}{step} word"])
                     for prefix in ("", f"{sandbox.hangdog} run -- "))
    assert (watched.wait(), watched.stdout) == (bare.wait(), bare.stdout)
    assert bare.stdout.endswith("step word\n")


def test_a_program_finds_its_own_path_where_bash_leaves_it(sandbox):
    job = sandbox.start(["bash", "-c", f"printenv _; {sandbox.hangdog} run -- printenv _; true"])
    assert job.wait() == 0
    bare, watched = job.stdout.split()
    assert watched == bare


def test_programs_of_another_c_library_or_word_size_start(sandbox, prefix):
    compile_here(sandbox, 'int puts(const char*); int main() { puts("hello"); }', "musl-gcc", "-o", "musl")
    assert_the_same(sandbox, ["./musl"])
    assert_the_same(sandbox, [*by_the_plain_path(sandbox, prefix), "./musl"])
    require(os.path.exists("/lib32/libc.so.6"), "a 32-bit C library")
    assert_the_same(sandbox, ["/lib32/libc.so.6"])


@pytest.mark.parametrize("name", ["apptainer", "singularity"])
def test_a_container_gets_the_users_preload_and_not_ours(sandbox, name):
    script = f"cp /usr/bin/env {name}$$ && mv {name}$$ {name}; export LD_PRELOAD=libm.so.6:$LD_PRELOAD; ./{name}"
    job = sandbox.watch(["sh", "-c", script])
    assert job.wait() == 0
    assert [line for line in job.stdout.splitlines() if "LD_PRELOAD" in line] == ["LD_PRELOAD=libm.so.6"]


@pytest.mark.parametrize("options, script, told", [
    (["-x", "LD_PRELOAD=libm.so.6"], "", 1), ([], "export LD_PRELOAD=libm.so.6; ", 1),
    ([], "export LD_PRELOAD=libm.so.6:$LD_PRELOAD; ", 0),
])
def test_a_preload_that_pushes_the_recorder_out_is_told(sandbox, options, script, told):
    rank = shell([PYTHON, "-c", "import time; from mpi4py import MPI; time.sleep(3)"])
    job = sandbox.watch([*OPENMPI4.launch(2), *options, "sh", "-c", f"{script}exec {rank}"], "--patience", "4s")
    assert (job.wait(), job.stderr.count("pushed out")) == (0, told)


def test_the_relay_waits_for_a_pipe_that_does_not_block(sandbox):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    job = sandbox.watch(["seq", "200000"], "--progress", r"(\d+)", stdout=writing)
    os.close(writing)
    time.sleep(1)
    with open(reading) as output:
        assert len(output.read().split()) == 200000
    assert job.wait() == 0


ENDING_SIGNALS = sorted(signal.valid_signals() - {
    signal.SIGKILL, signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGCONT, signal.SIGCHLD,
    signal.SIGURG, signal.SIGWINCH, *range(signal.SIGRTMIN + 1, signal.SIGRTMAX)})


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("handled", [False, True])
def test_the_caller_sees_each_signal_as_it_would_without_us(sandbox, send, handled):
    for number in ENDING_SIGNALS:
        trap = f"trap 'exit 7' {int(number)}; " if handled else ""
        job = sandbox.watch(["dash", "-c", f"ulimit -c 0; {trap}echo ready; read -r line"], stdin=subprocess.PIPE)
        job.wait_for_output("ready")
        send(job.pid, number)
        assert (number, job.wait()) == (number, 7 if handled else -number)


def test_ctrl_c_stops_a_loop_around_us(sandbox):
    loop = sandbox.start(["bash", "-c", 'for n in 1 2; do "$0" run -- sh -c "echo ready; exec sleep 5"; echo on; done',
                          sandbox.hangdog])
    loop.wait_for_output("ready")
    os.killpg(loop.pid, signal.SIGINT)
    assert (loop.wait(), loop.stdout) == (-signal.SIGINT, "ready\n")


@pytest.mark.parametrize("ignored", [False, True])
def test_we_stop_on_ctrl_z_only_if_the_job_does(sandbox, ignored):
    script = ("trap '' TSTP; " if ignored else "") + "echo ready; read -r line"
    job = sandbox.watch(["dash", "-c", script], stdin=subprocess.PIPE, start_new_session=False, process_group=0)
    job.wait_for_output("ready")
    os.kill(job.pid, signal.SIGTSTP)
    if not ignored:
        assert os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        os.kill(job.pid, signal.SIGCONT)
    job.process.communicate(b"\n", timeout=30)
    assert job.wait() == 0


@pytest.mark.parametrize("case, perf", [("large_reads", True), ("own_tracer", True), ("sandboxed", True),
                                        ("large_reads", False), ("sandboxed", False)])
def test_a_look_spoils_no_call(sandbox, build, case, perf):
    through = [] if perf else build("node/without_perf.c")
    job = sandbox.start([*through, *build("node/easily_disturbed.c"), case])
    for _ in range(6):
        assert sandbox.start([*through, sandbox.hangdog, "why", "--pid", job.pid, "--watch", "0.2s"]).wait() in (0, 1)
    (sandbox.folder / "enough").touch()
    assert (job.wait(), job.stdout) == (0, "0\n")


def test_a_long_call_that_is_often_preempted_is_not_taken_for_many_short_ones(sandbox, build):
    through = [*build("node/without_perf.c"), "taskset", "-c", "0"]
    for _ in range(3):
        sandbox.start([*through, PYTHON, "-c", "import time\nwhile True: time.sleep(0.00005)"])
    job = sandbox.start([*through, *build("node/easily_disturbed.c"), "large_reads"])
    for _ in range(3):
        assert sandbox.start([*through[:-3], sandbox.hangdog, "why", "--pid", job.pid, "--watch", "0.2s"]).wait() < 2
    (sandbox.folder / "enough").touch()
    assert (job.wait(), job.stdout) == (0, "0\n")


def test_a_look_takes_few_of_the_users_processes(sandbox, build):
    require(os.geteuid() == 0, "root, to run as a user who has no other processes")
    sandbox.folder.chmod(0o777)
    job = sandbox.start(["prlimit", "--nproc=80", sandbox.hangdog, "run", "--out", "job0.report", "--patience", "1s",
                         "--", *build("node/easily_disturbed.c"), "many_children"], user=60000 + os.getpid() % 5000)
    wait_for(lambda: "suspect" in job.stderr, "a look")
    (sandbox.folder / "enough").touch()
    assert (job.wait(), job.stdout) == (0, "0\n")
    assert "agent" not in job.stderr


def test_a_report_folder_or_history_that_cannot_be_written_is_told_and_the_job_runs(sandbox):
    job = sandbox.call("run", "--out", "/usr/report", "--", "echo", "ran", env={"HANGDOG_HOME": "/usr/home"})
    assert (job.status, job.stdout) == (0, "ran\n")
    assert "/usr/report: Permission denied" in job.stderr and "not in the history: /usr/home" in job.stderr
