"""The MPI libraries under test, and building the programs of tests/programs with them."""
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .tools import PROGRAMS, PYTHON, conda

# Idle ranks must yield, since the tests run more ranks than there are cores.
ENVIRONMENT = {
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
    "FI_PROVIDER": "tcp",
    "FI_TCP_IFACE": "lo",
}
COMPILERS = {".c": ("mpicc", "gcc"), ".cpp": ("mpicxx", "g++"), ".f90": ("mpif90", "gfortran")}


@dataclass(frozen=True)
class Mpi:
    name: str
    suffix: str = ""  # of Debian's commands; conda-forge's have a prefix instead

    def tool(self, command):
        return f"/usr/bin/{command}{self.suffix}" if self.suffix else str(conda(self.name) / "bin" / command)

    @property
    def python(self):
        return PYTHON if self.suffix else self.tool("python")

    def launch(self, ranks):
        options = ["--oversubscribe", "--bind-to", "none"] if self.name.startswith("openmpi") else []
        return [self.tool("mpirun"), *options, "-n", str(ranks)]


OPENMPI4 = Mpi("openmpi4", ".openmpi")
MPICH4 = Mpi("mpich4", ".mpich")
OPENMPI5 = Mpi("openmpi5")
MPICH5 = Mpi("mpich5")
INTEL_MPI = Mpi("intel")
MVAPICH = Mpi("mvapich")


class Builder:
    """Builds each program once, into a folder that any user can read."""

    def __init__(self, folder):
        self.folder = folder
        self.built = {}

    def __call__(self, source, mpi=None, flags=("-g", "-O1")):
        """The command that runs `source`, a path under tests/programs."""
        key = (source, mpi, tuple(flags))
        if key not in self.built:
            self.built[key] = self._build(PROGRAMS / source, mpi, flags)
        return list(self.built[key])

    def _build(self, source, mpi, flags):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        folder.chmod(0o755)
        if source.suffix == ".py":
            return [mpi.python if mpi else PYTHON, shutil.copy(source, folder)]
        if source.suffix == ".sh":
            return ["bash", shutil.copy(source, folder)]
        wrapper, compiler = COMPILERS[source.suffix]
        system = {f"{family}_{name}": tool for family in ("OMPI", "MPICH")
                  for name, tool in (("CC", "gcc"), ("CXX", "g++"), ("FC", "gfortran"))}
        program = folder / source.stem
        command = [mpi.tool(wrapper) if mpi else compiler, source, "-o", program, *flags, "-pthread", "-lm"]
        if mpi == INTEL_MPI:
            # conda-forge has only its runtime, whose interface is MPICH's.
            (headers,) = Path("/usr/include").glob("*/mpich")
            library = conda(mpi.name) / "lib"
            command = [compiler, *command[1:], f"-I{headers}", library / "libmpi.so.12", f"-Wl,-rpath,{library}"]
        done = subprocess.run(command, cwd=folder, env=os.environ | system, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [str(program)]
