"""jobwatt.net under net-prof's name. Put the folder above this one on PYTHONPATH."""

from jobwatt.net import *  # noqa: F401,F403

from . import engine, visualize  # noqa: F401
