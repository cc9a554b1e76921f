"""Completion as it is installed, in a real bash and a real zsh on a terminal."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import BUILD

pytestmark = pytest.mark.once

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")

# Ctrl-T prints the line between two marks, and empties it.
STARTUP = {
    "bash": rf"""
        . {BASH_COMPLETION}
        complete -W 'alpha beta' solver
        bind -x '"\C-t": printf "\1%s\2" "$READLINE_LINE"; READLINE_LINE='""",
    "zsh": r"""
        fpath=(~/.local/share/zsh/site-functions $fpath)
        autoload -U compinit && compinit -uD
        compdef 'compadd alpha beta' solver
        show() { printf '\1%s\2' $BUFFER; BUFFER= }
        zle -N show && bindkey -e '^T' show""",
}


@pytest.fixture(scope="module", params=STARTUP)
def complete(request, tmp_path_factory):
    """Types a line and Tab into a shell that finds the files as installed in ~/.local."""
    shell, home = request.param, tmp_path_factory.mktemp("home")
    if not shutil.which(shell) or (shell == "bash" and not BASH_COMPLETION.exists()):
        pytest.skip(f"there is no {shell} with completion")
    subprocess.run(["cmake", "--install", BUILD / "src", "--prefix", home / ".local"], check=True,
                   capture_output=True)
    # The prompt tells that the shell's editor, and no longer the terminal, reads the keys.
    (home / f".{shell}rc").write_text(STARTUP[shell] + "\nPS1='ready> '\n")
    (home / "results").mkdir()
    for name in "results.csv", "two words.txt", ".local/bin/solver":
        (home / name).touch(0o755)
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", shell, "-i"], cwd=home, stdin=theirs, stdout=theirs, stderr=theirs,
        env={"HOME": str(home), "PATH": f"{home}/.local/bin:/usr/bin:/bin", "TERM": "xterm",
             "skip_global_compinit": "1"})
    os.close(theirs)

    def await_output(pattern):
        said = b""
        while not (found := re.search(pattern, said, re.S)):
            assert select.select([ours], [], [], 60)[0], said
            said += os.read(ours, 4096)
        assert not re.search(rb"_jobwatt|_arguments|bash: ", said), said
        return found[1].decode()

    def type_line(line):
        if not (BUILD / "bin" / line.split()[0]).exists():
            pytest.skip("that program was left out of the build")
        os.write(ours, f"{line}\t\x14".encode())
        return await_output(rb"\x01(.*)\x02").rstrip(" =,")

    try:
        await_output(rb"(ready> )")
        yield type_line
    finally:
        process.kill()
        process.wait()
        os.close(ours)


# What is typed, then "|", then what Tab adds.
@pytest.mark.parametrize("line", [
    "jobwatt cal|ibrate",
    "jobwatt --vers|ion",
    "jobwatt net d|iff",
    "jobwatt net diff --all-c|ounters",
    "jobwatt perun -l DEBUG mon|itor",
    "jobwatt perun export results.csv be|nch",
    "jobwatt run --carbon-i|ntensity",
    "jobwatt run --thresh|",
    "jobwatt compare --thresh|old",
    "jobwatt report --format ht|ml",
    "jobwatt report --format=ht|ml",
    "jobwatt compare --format ht|",
    "jobwatt job 4711 --format fo|lded",
    "jobwatt jobs --format fo|",
    "jobwatt run --profile gpu,st|acks",
    "jobwatt run --out res|ults/",
    "jobwatt run --name res|",
    "jobwatt report -o results.|csv",
    "jobwatt report --carbon-file=results.|csv",
    "jobwatt report results --pue 1.2 tw|o\\ words.txt",
    "jobwatt compare results results tw|",
    "jobwatt mark b|egin",
    "jobwatt mark begin b|",
    "jobwatt run -- solve|r",
    "jobwatt run -q -- solve|r",
    "jobwatt run -- solver -- al|pha",
    "jobwatt run -- solver al|pha",
    "jobwatt run -q --name=a --pue 1.2 -- solver be|ta",
    "jobwatt run --name solver solver al|pha",
    "jobwatt run -- solver --carbon-i|",
    "jobwatt repeat --rounds 2 -- jobwatt run -- solver al|pha",
    "jobwatt-agent job-s|tart",
    "jobwatt-agent --redfish-auth b|asic",
    "jobwatt-agent job-end --s|ocket",
    "jobwatt-server --data results imp|ort-sacct",
    "jobwatt-server token rev|oke",
    "jobwatt-server token add u1001 --role mo|nitor",
])
def test_completion(complete, line):
    assert complete(line.split("|")[0]) == line.replace("|", "")
