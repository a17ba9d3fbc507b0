"""The programs of tests/programs/mpi."""
from .tools import conda


def program(build, source, mpi, *flags):
    """The command that runs one rank."""
    # conda-forge's MPICH does not tell the programs that it links where its libraries are.
    libraries = [] if mpi.suffix else [f"-Wl,-rpath,{conda(mpi.name) / 'lib'}"]
    return build(f"mpi/{source}", mpi, ("-g", "-O1", *libraries, *flags))
