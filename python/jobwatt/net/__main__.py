"""python -m jobwatt.net SCRIPT [ARGUMENT...] runs a script written for net-prof."""

import os
import runpy
import sys

from . import install_as_net_prof

if __name__ == "__main__":
    if len(sys.argv) < 2 or not os.path.exists(sys.argv[1]):
        print("usage: python -m jobwatt.net SCRIPT [ARGUMENT...]", file=sys.stderr)
        sys.exit(2)
    install_as_net_prof()
    del sys.argv[0]
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")
