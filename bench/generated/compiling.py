"""Builds the programs that all jobs share."""
import shutil
import subprocess
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "programs"
COMPILERS = {"serial": ["gcc"], "outsider": ["gcc"], "openmp": ["gcc", "-fopenmp"], "mpi": ["mpicc.openmpi"]}
FLAGS = ["-g", "-O1", "-pthread"]


def compile_programs(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for script in [*SOURCES.glob("*.py"), *SOURCES.glob("*.sh")]:
        shutil.copy(script, folder)
    parts = [source for source in sorted(SOURCES.glob("*.c")) if source.stem not in COMPILERS]
    subprocess.run(["gcc", *FLAGS, "-c", *parts], cwd=folder, check=True)
    for name, compiler in COMPILERS.items():
        subprocess.run([*compiler, *FLAGS, SOURCES / f"{name}.c", *(f"{part.stem}.o" for part in parts), "-lrt",
                        "-o", name], cwd=folder, check=True)
