"""Reads the programs' commands and options from --help, which they print from their own tables."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path
from typing import Iterator, NamedTuple

PROGRAMS = ("jobwatt", "jobwatt-agent", "jobwatt-server")
FLAG = r"(?:(-\w), )?(--[\w-]+)(?: ([A-Z][A-Z:,.]*)(?= ))? +(.*)"

# Their help lists their values.
ENUMERATED = {"--by", "--date-order", "--format", "--log_lvl", "--meter-gpus", "--net", "--profile",
              "--redfish-auth", "--role", "--sort", "--watttime-signal", "--weight"}


class Option(NamedTuple):
    letter: str
    flag: str
    argument: str
    help: str = ""
    default: str = ""


class Command(NamedTuple):
    name: str  # with the program's: "jobwatt net diff"
    usage: str  # what follows the name
    summary: str
    options: list[Option]
    commands: list[Command]

    @property
    def word(self) -> str:
        return self.name.split()[-1]

    def walk(self) -> Iterator[Command]:
        yield self
        for command in self.commands:
            yield from command.walk()


def read_option(row: str) -> Option:
    parts = re.fullmatch(FLAG + r"?(?: \[([^][]*)\])?", row)
    if not parts:
        raise ValueError(f"cannot read this line of --help: {row}")
    return Option(*parts.groups(""))


def read_command(folder: Path, name: str) -> Command:
    program, *words = name.split()
    text = subprocess.check_output([str(folder / program), *words, "--help"], encoding="utf-8")
    usages = re.findall(r"^(?:[Uu]sage: | {7})((?:jobwatt|perun).*)", text.split("\n\n")[0], re.M)
    summary = " ".join(text.split("\n\n")[0].splitlines()[len(usages):]).split(". ")[0].rstrip(".")
    rows = [re.sub(r"\n +", " ", row) for row in re.findall(r"^  (\S.*(?:\n {3,}.*)*)", text, re.M)]
    options = [read_option(row) for row in rows if row.startswith("-")]
    # "net collect" has a second word; a summary begins with a capital.
    listed = [re.split(r" +(?=[A-Z])", row)[0] for row in rows if not row.startswith("-")]
    usage = re.split(rf"\b{name.split()[-1]}\b", usages[0], maxsplit=1)[-1].strip()
    if len(usages) > 1 and words:  # the agent's hooks share its help
        usage, summary = "[OPTION...]", f"For Slurm's {'Prolog' if 'start' in name else 'Epilog'}"
    elif len(usages) > 1:
        listed = re.findall(r"job-\w+", usages[1])
    # perun names some flags only in its usage.
    for group in re.findall(r"\[(-[^]]*)\]", usage):
        for flag, argument in re.findall(r"(-[\w-]+) ?([A-Z]*)", group):
            options.append(Option("", flag, argument))
    return Command(name, usage, summary, options, read_commands(folder, name, listed))


def read_commands(folder: Path, parent: str, listed: list[str]) -> list[Command]:
    commands = []
    for word in dict.fromkeys(name.split()[0] for name in listed):
        name = f"{parent} {word}"
        if word in listed:
            commands.append(read_command(folder, name))
        else:
            rest = [each.split()[1] for each in listed if each.split()[0] == word]
            commands.append(Command(name, "COMMAND", " or ".join(rest), [],
                                    read_commands(folder, name, rest)))
    return commands


def read_programs(folder: Path) -> dict[str, Command]:
    """Every command of every program, by name."""
    return {command.name: command
            for program in PROGRAMS for command in read_command(folder, program).walk()}


def values(command: Command, option: Option) -> list[str]:
    """Those of a list such as "a, b or c" in the option's help, and its default."""
    if option.flag not in ENUMERATED:
        return []
    text = re.sub(r" \(.*?\)|, the [\w ]+", "", option.help)
    if command.name == "jobwatt job":  # the other commands share this help, and lack these values
        text = re.sub(r" or (\w+); for one job, also", r", \1,", text)
    word = r"\b(?!(?:and|or)\b)[\w-]+"
    found = re.search(rf"{word}(?:(?:,? and |, ){word})*,? or {word}|{word}(?:, {word}){{2,}}",
                      text)
    if not found:
        raise ValueError(f"the help of {command.name} {option.flag} lists no values")
    return list(dict.fromkeys(re.findall(word, found[0]) + option.default.split()))
