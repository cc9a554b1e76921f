"""`python -m jobwatt.perun SCRIPT` lets a script `import perun`, and measures nothing itself."""

import os
import runpy
import sys

if len(sys.argv) < 2:
    sys.exit("usage: python -m jobwatt.perun SCRIPT [ARGUMENT...]")
del sys.argv[0]
sys.path[:1] = [os.path.dirname(os.path.realpath(sys.argv[0])),
                os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "compat")]
runpy.run_path(sys.argv[0], run_name="__main__")
