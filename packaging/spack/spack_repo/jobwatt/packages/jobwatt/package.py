from pathlib import Path
from typing import List

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import conflicts, depends_on, extends, license, variant, version, when


class Jobwatt(CMakePackage):
    """What a job used and cost: energy, carbon, money, GPUs and network."""

    # The project has no public home yet, so the source is the checkout that holds this file.
    homepage = "https://jobwatt.invalid"
    git = Path(__file__).resolve().parents[6].as_uri()

    license("Apache-2.0 AND CC-BY-SA-4.0")

    version("main", branch="main")

    variant("python", default=True, description="The Python package")
    variant("hdf5", default=True, description="HDF5 files, as perun writes them")
    variant("stacks", default=True, description="Flame graphs by time and energy")
    variant("client", default=True, description="The commands that ask a site's server")
    variant("fortran", default=False, description="The compiled Fortran module")
    variant("agent", default=False, description="The agent for compute nodes")
    variant("slurm", default=False, when="+agent", description="Slurm's plugin")
    variant("server", default=False, description="The server")
    with when("+server"):
        variant("dashboards", default=True, description="Dashboards; the build runs npm ci")
        variant("postgres", default=False, description="PostgreSQL as the store")
        variant("remote_write", default=False, description="Curves in a store of time series")
        variant("yajl", default=True, description="Read agents' messages with less CPU")

    conflicts("platform=darwin", msg="jobwatt needs Linux")
    conflicts("platform=freebsd", msg="jobwatt needs Linux")
    conflicts("platform=windows", msg="jobwatt needs Linux")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.18:", type="build")
    depends_on("json-c@0.14:")
    depends_on("libinih")

    extends("python", when="+python")
    depends_on("python@3.8:", when="+python")
    conflicts("^python+freethreading", when="+python")
    depends_on("hdf5", when="+hdf5")
    depends_on("mpi", when="+hdf5 ^hdf5+mpi")
    depends_on("elfutils", when="+stacks")
    for part in ("+client", "+agent", "+server"):
        depends_on("curl", when=part)
        depends_on("munge", when=part)
    depends_on("libmicrohttpd", when="+agent")
    depends_on("slurm@22-05:", when="+slurm")
    with when("+server"):
        depends_on("libmicrohttpd")
        depends_on("gnutls")
        depends_on("sqlite@3.26:")
        depends_on("zstd")
    depends_on("node-js@18:", type="build", when="+dashboards")
    depends_on("npm", type="build", when="+dashboards")
    depends_on("postgresql", when="+postgres")
    depends_on("snappy", when="+remote_write")
    depends_on("yajl", when="+yajl")

    #: Each is a variant, and with "-" for "_" a name in JOBWATT_PARTS.
    parts = ("python", "hdf5", "stacks", "client", "fortran", "agent", "slurm", "server",
             "dashboards", "postgres", "remote_write", "yajl")

    def cmake_args(self) -> List[str]:
        chosen = [part.replace("_", "-") for part in self.parts if self.spec.satisfies(f"+{part}")]
        arguments = [self.define("JOBWATT_PARTS", chosen or "none")]
        if self.spec.satisfies("+python"):
            python = self.spec["python"]
            arguments += [self.define("Python_INCLUDE_DIR", python.headers.directories[0]),
                          self.define("JOBWATT_PYTHON_DIR", python.package.platlib)]
        return arguments
