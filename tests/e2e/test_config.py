"""The site's and the user's configuration files."""
import pytest

from harness.programs import hangs


@pytest.fixture
def files(sandbox):
    """The site's and the user's."""
    site, user = sandbox.folder / "site.toml", sandbox.folder / ".config/hangdog/config.toml"
    user.parent.mkdir(parents=True)
    site.touch()
    sandbox.environment["HANGDOG_SITE_CONFIG"] = str(site)
    return site, user


def test_options_beat_variables_which_beat_the_user_who_beats_the_site(sandbox, files):
    def told(*options, **variables):
        job = sandbox.watch(["sleep", "60"], *options, env=variables)
        assert job.wait() == 124
        return (sandbox.folder / "told").read_text().split()[0]
    site, user = files
    site.write_text('[run]\nmax-silence = "0.5s"\nnotify = "echo >told site"\n')
    assert told() == "site"
    user.write_bytes('\ufeff# As Notepad saves it\r\n[run]\r\nnotify = "echo >told user"\r\n'.encode())
    assert told() == "user"
    assert told(HANGDOG_NOTIFY="echo >told variable") == "variable"
    assert told("--notify", "echo >told option", HANGDOG_NOTIFY="echo >told variable") == "option"


def test_a_switch_can_be_set_and_taken_back(sandbox, files):
    def preload(*options):
        job = sandbox.watch(["sh", "-c", "echo $LD_PRELOAD"], *options)
        assert job.wait() == 0
        return job.stdout.strip()
    files[0].write_text("[run]\nno-recorder = true\nretries = 2\n")
    assert not preload() and preload("--no-recorder=false")
    files[1].write_text("[run]\nno-recorder = false\n")
    assert preload()


@pytest.mark.parametrize("text, line, words", [
    ('[run]\n\npatiense = "1m"', 3, "'patiense' is no option of `hangdog run`"),
    ('[histroy]\nexpire = "1d"', 2, "[histroy] is no command"),
    ('patience = "1m"', 1, "such as [run]"),
    ('[history]\nexpire = "soon"', 2, "'soon' is no length of time"),
    ("[history]\nexpire = 30d", 2, ""),
    ("[history]\nexpire = [1]", 2, "takes a text"),
    ("[status]\nall = true", 2, "only be given on the command line")])
def test_a_fault_is_named_with_its_file_and_line(sandbox, files, text, line, words):
    files[1].write_text(text)
    answer = sandbox.call("history")
    assert (answer.status, answer.stderr.count("\n")) == (2, 1)
    assert f"{files[1]}:{line}: " in answer.stderr and words in answer.stderr


def test_a_slip_in_the_sites_file_keeps_no_job_from_running_and_ends_none(sandbox, files, build):
    files[0].write_text('[run]\non_hang = "report"\npatience = "1s"\n')
    job = sandbox.watch(hangs(build, "lost_wakeup"))
    assert job.report()["state"] == "hung" and "Left the job running" in job.report()["action"] and job.running
    assert f"{files[0]}:2: 'on_hang'" in job.stderr
    assert sandbox.watch(hangs(build, "lost_wakeup"), "--on-hang", "kill").wait() == 124


@pytest.mark.parametrize("line", ['progress = "step ([0-9"', 'hosts = "n[1-"', "resubmit = true", "spare-nodes = 1",
                                  'resume = "./a {checkpoint}"'])
def test_nor_does_a_setting_that_cannot_be_used(sandbox, files, line):
    files[0].write_text(f"[run]\n{line}\n")
    job = sandbox.watch(["echo", "ran"])
    assert (job.wait(), job.stdout) == (0, "ran\n") and f"{files[0]}:2" in job.stderr


def test_a_site_file_that_was_named_must_be_there(sandbox, files):
    files[0].unlink()
    assert f"{files[0]}: No such file" in sandbox.call("history").stderr
