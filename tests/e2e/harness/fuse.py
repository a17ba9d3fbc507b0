"""A real FUSE mount that can stop answering, and come back."""
import os
import subprocess
from pathlib import Path

from .tools import require, wait_for


class Mount:
    """Shows `backing` at `point`. With a cluster, on `node` alone; several nodes may share one point."""

    def __init__(self, build, folder, cluster=None, node="", milliseconds=0):
        require(os.geteuid() == 0 and Path("/dev/fuse").exists(), "root and /dev/fuse, to mount a file system")
        self.point, self.backing, self._stall = folder / "scratch", folder / "backing", folder / f"stall{node}"
        for path in (self.point, self.backing):
            path.mkdir(exist_ok=True)
            path.chmod(0o777)
        self._on_node = cluster.on(node) if cluster else []
        server = build("node/stalling_fs.c", flags=("-I/usr/include/fuse3", "-lfuse3"))
        self._server = subprocess.Popen([*self._on_node, *server, self.backing, self.point, self._stall,
                                         str(milliseconds)],
                                        env=cluster.environment if cluster else None, stdin=subprocess.DEVNULL)
        self._environment = cluster.environment if cluster else None
        wait_for(lambda: self._run("grep", "-q", str(self.point), "/proc/self/mounts") == 0, "the mount")

    def _run(self, *command):
        return subprocess.run([*self._on_node, *command], env=self._environment, timeout=30).returncode

    def stall(self):
        self._stall.touch()

    def recover(self):
        self._stall.unlink(missing_ok=True)

    def close(self):
        self.recover()
        # Forcing it ends the connection, and with that the server.
        self._run("umount", "--force", "--lazy", "--no-canonicalize", str(self.point))
        self._server.kill()
        self._server.wait()
