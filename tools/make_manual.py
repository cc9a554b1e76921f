"""Rewrites the generated parts of man/ and completion/ from a build's programs. For ./dev manual.

Such a part stands between the comments "generated: KIND [COMMAND]" and "end of generated".
"""

from __future__ import annotations

import argparse
import re
import shlex
import sys
import textwrap
from pathlib import Path
from typing import Iterator

from command_help import Command, Option, read_programs, values

ROOT = Path(__file__).resolve().parents[1]
GENERATED = re.compile(r"^(.* generated: (\w+) ?(.*)\n)(?:.*\n)*?(?=.* end of generated$)", re.M)


def roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("'", r"\(aq")
    text = re.sub(r"(?<!\w)-[\w-]*", lambda flag: flag[0].replace("-", r"\-"), text)
    return re.sub(r"[^ -~]", lambda letter: rf"\[u{ord(letter[0]):04X}]", text)


def bold(text: str) -> str:
    return r"\fB" + text.replace("-", r"\-") + r"\fR"


def italic(text: str) -> str:
    return rf" \fI{text}\fR" if text else ""


def man_lines(text: str) -> Iterator[str]:
    for line in textwrap.wrap(roff(text), 78, break_on_hyphens=False, break_long_words=False):
        yield r"\&" + line if line.startswith(".") else line


def man_entry(tag: str, option: Option) -> Iterator[str]:
    yield from (".TP", tag)
    yield from man_lines(option.help + (f" [{option.default}]" if option.default else ""))


def man_synopsis(command: Command) -> Iterator[str]:
    def mark(word: re.Match[str]) -> str:
        return italic(word[0]).strip() if word[0].isupper() else bold(word[0])
    yield f"{bold(command.name)} {re.sub(r'[A-Za-z0-9_-]+', mark, command.usage)}".strip()


def man_head(command: Command) -> Iterator[str]:
    summary = command.summary[0].lower() + command.summary[1:]
    yield ".SH NAME"
    yield from man_lines(f"{command.name.replace(' ', '-')} - {summary}")
    yield ".SH SYNOPSIS"
    yield from man_synopsis(command)


def man_options(command: Command) -> Iterator[str]:
    for option in command.options:
        if option.help:
            flags = ", ".join(bold(flag) for flag in (option.letter, option.flag) if flag)
            yield from man_entry(flags + italic(option.argument), option)


def man_keys(command: Command) -> Iterator[str]:
    options = {option.flag: option for each in command.walk() for option in each.options}
    for flag, option in options.items():
        key = flag[2:].replace("-", "_")
        value = italic(option.argument) or r" \fByes\fR|\fBno\fR"
        yield from man_entry(f"{bold(key)} ={value} (JOBWATT_{key.upper()})", option)


def man_commands(command: Command) -> Iterator[str]:
    for child in command.commands:
        for each in child.commands if child.usage == "COMMAND" else [child]:
            yield from (".TP", f"{bold(each.name.replace(' ', '-'))}(1)")
            yield from man_lines(each.summary + ".")


def value_kind(command: Command, option: Option) -> str:
    """Empty for a switch; else file, folder, text, or "word" or "list" and then the values."""
    if words := values(command, option):
        return " ".join(["list" if option.argument.endswith("S") else "word", *words])
    if option.argument == "DIR" or option.help.startswith("folder"):
        return "folder"
    if option.argument in ("FILE", "PATH", "PROGRAM") or re.search("files?$", option.flag):
        return "file"
    return "text" if option.argument else ""


def operand_kinds(command: Command) -> list[str]:
    """As value_kind, or command; a last "..." repeats the one before."""
    if command.commands:
        return []
    if "-- " in command.usage:
        return ["command"]
    usage = re.sub(r"\[OPTION...\]|\[-[^]]*\]| -[\w-]+ [A-Z]+", "", command.usage)
    if " | " in usage:
        return [" ".join(["word", *re.findall("[a-z]+", usage)])]
    return [
        word if word == "..." else "word " + word.replace("|", " ") if "|" in word else
        "folder" if word == "DIR" else "text" if word in ("ID", "NAME", "PID") else "file"
        for word in re.findall(r"[\w|]+|\.\.\.", usage)]


def all_options(command: Command) -> list[Option]:
    if command.usage == "COMMAND":
        return []
    version = [] if " " in command.name else [Option("-V", "--version", "", "print the version")]
    return [*command.options, Option("-h", "--help", "", "print the options"), *version]


def shell_array(name: str, items: list[str]) -> Iterator[str]:
    line = f"        {name}=("
    for item in items:
        if len(line + item) > 98 and not line.endswith("("):
            yield line.rstrip()
            line = " " * 12
        line += item + " "
    if items:
        yield line.rstrip() + ")"


def bash_case(command: Command) -> Iterator[str]:
    yield from shell_array("commands", [each.word for each in command.commands])
    yield from shell_array("operands", list(map(shlex.quote, operand_kinds(command))))
    yield from shell_array("flags", [
        f"[{flag}]={shlex.quote(value_kind(command, option))}"
        for option in all_options(command) for flag in (option.letter, option.flag) if flag])


def zsh_action(kind: str) -> str:
    kind, _, words = kind.partition(" ")
    return {"file": "_files", "folder": "_files -/", "text": " ", "word": f"({words})",
            "list": f"_sequence compadd - {words}"}[kind]


def zsh_specs(command: Command) -> Iterator[str]:
    for option in all_options(command):
        about = re.sub(r"([][\\:])", r"\\\1", re.split(r"; |\. ", option.help)[0])
        kind = value_kind(command, option)
        value = f":{option.argument.replace(':', ' ')}:{zsh_action(kind)}" if kind else ""
        for flag in filter(None, (option.letter, option.flag)):
            joint = "" if not kind else "=" if flag.startswith("--") else "+"
            yield f"*{flag}{joint}[{about}]{value}"
    kinds = operand_kinds(command)
    for kind, after in zip(kinds, [*kinds[1:], ""]):
        if kind == "command":
            yield "(-)*::command:_jobwatt_wrapped"
        elif kind != "...":
            yield f"{'*' if after == '...' else ''}:argument:{zsh_action(kind)}"


def zsh_case(command: Command) -> Iterator[str]:
    yield from shell_array("subcommands", [shlex.quote(f"{each.word}:{each.summary}")
                                           for each in command.commands])
    yield from shell_array("specs", list(map(shlex.quote, zsh_specs(command))))


def generate(kind: str, name: str, commands: dict[str, Command]) -> Iterator[str]:
    if kind in ("bash", "zsh"):
        for command in commands.values():
            yield f"    '{command.name}')"
            yield from (bash_case if kind == "bash" else zsh_case)(command)
            yield "        ;;"
    else:
        yield from {"head": man_head, "synopsis": man_synopsis, "options": man_options,
                    "keys": man_keys, "commands": man_commands}[kind](commands[name])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--check", action="store_true", help="only name what is out of date")
    arguments = parser.parse_args()
    commands = read_programs(arguments.build / "bin")
    faults, shown = [], set()

    def rewrite(part: re.Match[str]) -> str:
        shown.add((part[2], part[3]))
        return part[1] + "".join(f"{line}\n" for line in generate(part[2], part[3], commands))

    for path in sorted([*ROOT.glob("man/*.[1-8]"), *ROOT.glob("completion/*")]):
        old = path.read_text(encoding="utf-8")
        new = GENERATED.sub(rewrite, old)
        if new != old and arguments.check:
            faults.append(f"{path.relative_to(ROOT)} is out of date; run ./dev manual")
        elif new != old:
            path.write_text(new, encoding="utf-8")
    faults += [f"no page in man/ describes {name}" for name, command in commands.items()
               if command.usage != "COMMAND" and not {("head", name), ("synopsis", name)} & shown]
    sys.stderr.writelines(f"{fault}\n" for fault in faults)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
