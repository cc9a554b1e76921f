"""What the README shows. Each of its commands is in one of three lists, and each list is run."""

import re
from pathlib import Path

BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", (Path(__file__).resolve().parents[2] / "README.md")
                    .read_text("utf-8"), re.M | re.S)
COMMANDS = [re.sub(r" +#.*", "", line) for kind, text in BLOCKS if kind == "sh"
            for line in text.splitlines()]
[REPORT] = [text for kind, text in BLOCKS if not kind]

# These install packages, so they get a root of their own.
ON_A_FRESH_MACHINE = [line for line in COMMANDS if re.match(r"\./dev (?!run)|cmake ", line)]
UNDER_SLURM = [line for line in COMMANDS if line.startswith(("srun ", "sbatch "))]
ON_ONE_MACHINE = [line for line in COMMANDS if line not in ON_A_FRESH_MACHINE + UNDER_SLURM]
