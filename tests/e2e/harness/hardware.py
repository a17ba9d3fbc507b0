"""Stand-ins for a node's GPUs and for its RDMA port."""
import os
import socket
import time
from pathlib import Path

from .tools import CONDA, require


def nvml_include():
    """The compiler's option for NVIDIA's own header."""
    headers = sorted((CONDA / "nvml").glob("targets/*/include/nvml.h"))
    require(headers, "conda-forge's cuda-nvml-dev, which scripts/setup installs if micromamba is there")
    return f"-I{headers[0].parent}"


class Gpus:
    """Two on each host. tests/programs/hardware/nvml.c has the states that they can be in."""

    def __init__(self, build, folder, hosts=(socket.gethostname(),)):
        self._folder, self._first = folder / "gpus", hosts[0]
        for host in hosts:
            (self._folder / host).mkdir(parents=True)
            (self._folder / host).chmod(0o777)
        shared = ("-g", "-O1", "-shared", "-fPIC")
        for source, name, flags in (("nvml.c", "libnvidia-ml.so.1", (nvml_include(),)), ("cuda.c", "libcuda.so.1", ())):
            (self._folder / name).write_bytes(Path(build(f"hardware/{source}", None, shared + flags)[0]).read_bytes())
        self.environment = {"STAND_IN_GPUS": str(self._folder), "LD_LIBRARY_PATH": str(self._folder)}
        self.exports = "".join(f"export {name}={value}\n" for name, value in self.environment.items())

    def set(self, gpu, *states, host=None):
        for state in states:
            (self._folder / (host or self._first) / f"{gpu}.{state}").touch()

    def clear(self, gpu, state):
        (self._folder / self._first / f"{gpu}.{state}").unlink()


class Port:
    """mlx5_0 port 1 in a sysfs tree at `root`, as the kernel's ABI/stable/sysfs-class-infiniband lays it out."""

    def __init__(self, root):
        self._folder = root / "class/infiniband/mlx5_0/ports/1"
        (self._folder / "counters").mkdir(parents=True)
        self.set(state="4: ACTIVE", phys_state="5: LinkUp", rate="100 Gb/sec (4X EDR)", link_layer="InfiniBand")
        self.count(link_downed=0, symbol_error=3, port_rcv_errors=0, port_xmit_data=0, port_rcv_data=0)

    def set(self, **attributes):
        for name, value in attributes.items():
            (self._folder / "new").write_text(f"{value}\n")
            os.replace(self._folder / "new", self._folder / name)

    def count(self, **counters):
        self.set(**{f"counters/{name}": value for name, value in counters.items()})

    def has_sent(self, count):
        self.count(port_xmit_data=count // 4)


class EfaPort(Port):
    """As the kernel's efa driver has it: no `counters`, but `hw_counters`."""

    def __init__(self, root):
        self._folder = root / "class/infiniband/rdmap0s6/ports/1"
        (self._folder / "hw_counters").mkdir(parents=True)
        self.set(state="4: ACTIVE", rate="100 Gb/sec (4X EDR)", link_layer="Unknown")
        self.has_sent(0)

    def has_sent(self, count):
        self.set(**{"hw_counters/tx_bytes": count})


class SlingshotPort(Port):
    """The telemetry of the cxi driver."""

    def __init__(self, root):
        self._folder = root / "class/cxi/cxi0/device/telemetry"
        self._folder.mkdir(parents=True)
        self.has_sent(0)

    def has_sent(self, count):
        self.set(hni_sts_tx_ok_octets=f"{count}@{time.time():.9f}")


def ports_on(cluster, folder, hosts):
    """A port for each node, and the line that makes a job see them. /run is each node's own."""
    ports = {host: Port(folder / f"sysfs-{host}") for host in hosts}
    for host in hosts:
        cluster.run("ln", "-sfn", folder / f"sysfs-{host}", "/run/stand-in-sysfs", node=host, root=True)
    return ports, "export HANGDOG_SYSFS=/run/stand-in-sysfs\n"
