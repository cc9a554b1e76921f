"""Flags, variables and files: which one wins, and what bad ones are told."""

import json
import os
import re

import pytest


def settings(jobwatt, *flags, env=None):
    done = jobwatt("config", "--format", "json", *flags, env=env)
    assert done.returncode == 0, done.stderr
    return {key: item["value"] for key, item in json.loads(done.stdout).items() if key != "format"}


def write_local(jobwatt, text):
    (jobwatt.folder / "jobwatt.ini").write_bytes(text.encode() if isinstance(text, str) else text)


def write_user(jobwatt, text, base="home/.config"):
    path = jobwatt.folder / base / "jobwatt/config.ini"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def test_precedence(jobwatt):
    write_user(jobwatt, "pue = 1.1\nprice = 0.5\n")
    assert settings(jobwatt)["pue"] == 1.1
    write_local(jobwatt, "pue = 1.2\nquiet = yes\n")
    assert settings(jobwatt, env={"JOBWATT_PUE": ""})["pue"] == 1.2
    assert settings(jobwatt, env={"JOBWATT_PUE": "1.3"})["pue"] == 1.3
    found = settings(jobwatt, "--pue", "1.4", "--quiet=no", env={"JOBWATT_PUE": "1.3"})
    assert (found["pue"], found["price"], found["quiet"]) == (1.4, 0.5, False)


def test_xdg_config_home(jobwatt):
    write_user(jobwatt, "pue = 1.1")
    write_user(jobwatt, "pue = 1.6", base="xdg")
    assert settings(jobwatt, env={"XDG_CONFIG_HOME": str(jobwatt.folder / "xdg")})["pue"] == 1.6


def test_an_intensity_and_a_country_rank_as_one_setting(jobwatt):
    write_local(jobwatt, "country = FR")
    jobwatt("run", "--carbon-intensity", "400", "--", "true")
    assert jobwatt.report()["factors"]["carbon_intensity_g_per_kwh"] == 400
    write_local(jobwatt, "carbon_intensity = 400")
    jobwatt("run", "--country", "fr", "--", "true")
    assert "France" in jobwatt.report()["factors"]["carbon_source"]


def test_every_option_has_a_key_and_a_variable(jobwatt):
    helps = "".join(jobwatt(command, "--help").stdout for command in ("run", "report", "sensors"))
    options = dict(re.findall(r"^  (?:-\w, )?--([a-z-]+) ?([A-Z]*)", helps, re.MULTILINE))
    assert {"out", "name", "run-id", "no-model", "from", "pue", "sysfs", "period"} <= set(options)
    assert max(map(len, helps.splitlines())) <= 80
    examples = {"": "yes", "DIR": ".", "FILE": "/a", "CODE": "FR", "NAMES": "rapl",
                "LEVEL": "off", "KINDS": "timeout",
                "ORDER": "dmy"}
    del options["format"]
    for option, argument in options.items():
        key, value = option.replace("-", "_"), examples.get(argument, "2")
        value = "stacks" if option == "profile" else value
        expected = {"yes": (True,), "2": (2, "2")}.get(value, (value,))
        write_user(jobwatt, "")
        assert settings(jobwatt, f"--{option}={value}")[key] in expected
        assert settings(jobwatt, env={f"JOBWATT_{key.upper()}": value})[key] in expected
        write_user(jobwatt, f"{key} = {value}")
        assert settings(jobwatt)[key] in expected


def test_format_in_a_file_is_saved_beside_the_text(jobwatt):
    write_local(jobwatt, "format = json\nrun_id = 1")
    assert "jobwatt report: true" in jobwatt("run", "--", "true").stderr
    assert json.loads((jobwatt.results / "true/1/report.json").read_text()) == jobwatt.report()


@pytest.mark.parametrize("name", [
    "plain", " padded ", "a #b ;c", "it's", '"quoted"', "it's \"both\" #1", "a=b:c", "größe"])
def test_the_listing_reads_back(jobwatt, name):
    write_local(jobwatt, jobwatt("config", "--name", name, "--pue", "1.25", "--no-model").stdout)
    found = settings(jobwatt)
    assert (found["name"], found["pue"], found["no_model"]) == (name, 1.25, True)


def test_the_listing_reads_back_with_an_overridden_country(jobwatt):
    write_local(jobwatt, "country = FR")
    write_local(jobwatt, jobwatt("config", "--carbon-intensity", "400").stdout)
    found = settings(jobwatt)
    assert (found["country"], found["carbon_intensity"]) == (None, 400)


def test_a_long_line_is_read_whole_and_a_bare_key_is_unset(jobwatt):
    name = "0123456789" * 100
    write_local(jobwatt, f"# {name}\nname = {name}\ncountry\nrun_id =\npue = 1.5\n")
    found = settings(jobwatt)
    assert [found[key] for key in ("name", "country", "run_id", "pue")] == [name, None, None, 1.5]


@pytest.mark.parametrize("text", [
    "\ufeff[site]\r\nPUE=1.5\r\n", "price = 1\n    pue: 1.5 ; measured", "pue = 1,5",
    "pue\u00a0=\u00a0'1.5' # it's measured", "pue = 1.5".encode("utf-16")])
def test_files_as_people_write_them(jobwatt, text):
    write_local(jobwatt, text)
    assert settings(jobwatt)["pue"] == 1.5


def test_text_after_a_quote_is_kept(jobwatt):
    write_local(jobwatt, 'name = "big" model')
    assert settings(jobwatt)["name"] == '"big" model'


def test_a_tilde_is_the_home_folder(jobwatt):
    write_local(jobwatt, "out = ~/energy\nrun_id = 1")
    jobwatt("run", "--", "true")
    assert (jobwatt.folder / "home/energy/true/1/report.txt").exists()


def assert_refused(jobwatt, flags, status, cause, env=None):
    done = jobwatt("run", *flags, "--", "echo", "started", env=env)
    assert (done.returncode, done.stdout) == (status, "")
    assert re.fullmatch(r"jobwatt: .*\n", done.stderr) and cause in done.stderr, done.stderr
    assert not jobwatt.results.exists()


@pytest.mark.parametrize("flags, cause", [
    ("--colour", "unknown option --colour"), ("-x", "unknown option -x"),
    ("--p 1", "ambiguous option --p"), ("--pue 0.9", "--pue"), ("--pue nan", "nan"),
    ("--price 1,250", "1,250"), ("--price -1", "--price"), ("--period 0", "--period"),
    ("--country XX", '"XX"'), ("--country FR --carbon-intensity 5", "not both"),
    ("--sources rapl,nope", '"nope"'), ("--exclude nope", '"nope"'), ("--format xml", "xml"),
    ("--sysfs nowhere", "nowhere"), ("--quiet=maybe", "maybe"), ("--name=", "--name"),
    ("--name", "--name needs a value"), ("--out --quiet", "--out needs a value")])
def test_a_bad_flag(jobwatt, flags, cause):
    assert_refused(jobwatt, flags.split(), 2, cause)


@pytest.mark.parametrize("line, cause", [
    ("colour = red", '"colour"'), ("pue = 0.5", "0.5"), ("[site", "expected"),
    ("country = Atlantis", "Atlantis"), ("sources = nope", "nope"), ("output = notes", "shared")])
def test_a_bad_line_is_named(jobwatt, line, cause):
    write_local(jobwatt, f"# site\n{line}\n")
    assert_refused(jobwatt, [], 2, cause)
    done = jobwatt("config")
    assert done.returncode == 2 and "jobwatt.ini:2" in done.stderr


def test_a_bad_variable_is_named(jobwatt):
    assert_refused(jobwatt, [], 2, "JOBWATT_PUE", env={"JOBWATT_PUE": "high\n\x1b[2J"})
    assert "JOBWATT_PEU" in jobwatt("config", env={"JOBWATT_PEU": "2"}).stderr


def test_a_folder_that_cannot_be_written(jobwatt):
    (jobwatt.folder / "file").touch()
    assert_refused(jobwatt, ["--out", "file/results"], 1, "file/results")
    if os.geteuid() != 0:
        (jobwatt.folder / "theirs").mkdir(0o555)
        assert_refused(jobwatt, ["--out", "theirs"], 1, "Permission denied")


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_a_configuration_that_is_no_file(jobwatt, make):
    make(jobwatt.folder / "jobwatt.ini")
    assert_refused(jobwatt, [], 1, "jobwatt.ini")


@pytest.mark.parametrize("line", [
    "", "walk", "--walk", "run", "run --", "run --pue", "compare a b c", "report --from soon",
    "report --from 20 --to 10", "sensors --format csv", "config extra"])
def test_usage_errors(jobwatt, line):
    done = jobwatt(*line.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_sensors_takes_the_option_that_it_suggests(jobwatt, node):
    assert "123 W" in jobwatt("sensors", *node.flags, "--rated-power", "123").stdout
