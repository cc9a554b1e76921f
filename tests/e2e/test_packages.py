"""The Debian and RPM packages: built from the source archive, and used in throwaway roots.

The RPMs are built and installed with Debian's rpm, which cannot check the names of what they need.
"""

import json
import re
import shutil

import pytest
from pytest import approx

from conftest import BUILD, ROOT
from guest import boot_with_systemd, find_kernel
from roots import Root, run

pytestmark = pytest.mark.full

PACKAGES = "jobwatt jobwatt-agent jobwatt-server jobwatt-slurm"
APT = "apt-get -qy --no-install-recommends -o Dpkg::Options::=--force-unsafe-io"
USER = 1001
JOB_J = approx(20, abs=0.01)  # what each job of systemd_guest.sh draws
# Under umask 0, so that the modes are the programs' own.
START_SITE = """
    umask 0
    setpriv --reuid=jobwatt --regid=jobwatt --clear-groups jobwatt-server \
        --data /var/lib/jobwatt-server --munge-socket none --listen 127.0.0.1:9780 >&2 &
    await() { timeout 120 sh -c "until $1; do sleep 0.2; done" >/dev/null 2>&1; }
    export JOBWATT_SERVER=http://127.0.0.1:9780
    admin='--token-file /var/lib/jobwatt-server/admin.token'
    ip link set lo up
    await "jobwatt jobs $admin"
"""


@pytest.fixture(scope="module")
def new_root(tmp_path_factory):
    """Gives a minimal root with one ordinary user, in which no package starts a service."""
    roots = [Root(tmp_path_factory.mktemp("minimal")).bootstrap()]

    def make(name):
        roots.append(roots[0].copy(tmp_path_factory.mktemp(name)))
        roots[-1].output(f"printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d\n"
                         f"chmod 755 /usr/sbin/policy-rc.d; useradd -m -u {USER} u{USER}\n"
                         "apt-get -q update")
        return roots[-1]
    yield make
    for root in roots:
        root.remove()


@pytest.fixture(scope="module")
def builder(new_root):
    """Has the unpacked archive and its Build-Depends, so neither npm nor git."""
    root = new_root("builder")
    done = run(ROOT / "tools/package.sh", root.path / "srv")
    assert done.returncode == 0, done.stderr
    root.output(f"cd /home/u{USER}; tar -xf /srv/*.tar.gz --strip-components=1; chown -R {USER} .\n"
                f"{APT} build-dep ./packaging; {APT} install rpm\n"
                "if command -v npm || command -v node || command -v git; then exit 1; fi")
    return root


def build(builder, kind):
    builder.output(f"cd /home/u{USER}; HOME=$PWD ./dev package {kind}", user=USER, network=False)
    return sorted((builder.path / f"home/u{USER}/build/packages").glob(f"*.{kind}"))


@pytest.fixture(scope="module")
def debs(builder):
    return build(builder, "deb")


@pytest.fixture(scope="module")
def rpms(builder):
    # The flags are the distribution's business, and Debian's rpm has none but -O2 -g.
    (builder.path / f"home/u{USER}/.rpmmacros").write_text("%optflags -O0\n")
    return build(builder, "rpm")


@pytest.fixture(scope="module")
def slurm_release(builder):
    return builder.output("dpkg-query -Wf '${Version}' libslurm-dev").split("-")[0]


@pytest.fixture(scope="module")
def newer_debs(debs, tmp_path_factory):
    """The same files as the next revision."""
    folder = tmp_path_factory.mktemp("newer")
    for deb in debs:
        if "dbgsym" not in deb.name:
            tree = folder / deb.stem
            run("dpkg-deb", "-R", deb, tree, check=True)
            run("sed", "-i", r"/^Version:/s/$/+next/; s/jobwatt (= [^)]*/&+next/",
                tree / "DEBIAN/control", check=True)
            run("dpkg-deb", "-Znone", "-b", tree, folder, check=True)
    return sorted(folder.glob("*.deb"))


def carry(root, folder, packages):
    (root.path / "srv" / folder).mkdir()
    for package in packages:
        if not re.search(r"dbgsym|debug|\.src\.", package.name):
            shutil.copy(package, root.path / "srv" / folder)


def check_main_job(root):
    text = root.output(f"""
        export HOME=/home/u{USER}; cd
        echo 'import jobwatt, time\nwith jobwatt.region("nap"): time.sleep(0.2)' >job.py
        jobwatt run --name job -- python3 job.py
        jobwatt report --format hdf5 -o job.h5
        jobwatt report --format json""", user=USER, network=False)
    report = json.loads(text)
    assert report["complete"] and report["energy_j"]["total"] > 0
    assert [(each["name"], each["calls"]) for each in report["regions"]] == [("nap", 1)]
    assert (root.path / f"home/u{USER}/job.h5").read_bytes().startswith(b"\x89HDF")


def check_site(root):
    """An agent tells a server of job 7, and nobody else can read what either keeps."""
    page = root.output(START_SITE + """
        jobwatt-agent --token-file /var/lib/jobwatt-server/agent.token >&2 &
        await 'test -S /run/jobwatt/agent.sock'
        export SLURM_JOB_ID=7 SLURM_JOB_UID=1001
        /usr/libexec/jobwatt/jobwatt-job-start; sleep 1; /usr/libexec/jobwatt/jobwatt-job-end
        await "jobwatt job 7 $admin"
        python3 -c 'import urllib.request as u; o = u.build_opener(u.ProxyHandler({}))
print(o.open("http://127.0.0.1:9780/app.js").read().decode())'""", network=False)
    assert "uplot" in page.lower()
    assert 0 < int(root.output("id -u jobwatt")) < 1000
    assert root.output("getent passwd jobwatt").endswith("/nologin\n")
    assert root.output("cd /var/lib; stat -c '%U %a' jobwatt-server jobwatt-server/*.token "
                       "jobwatt-server/jobwatt.db jobwatt-agent /etc/jobwatt/config.ini") == (
        "jobwatt 700\n" + "jobwatt 600\n" * 3 + "root 700\nroot 644\n")


def check_job_is_kept(root):
    job = root.output(START_SITE + "jobwatt job 7 $admin --format json", network=False)
    assert json.loads(job)["user"] == f"u{USER}"


def check_files(root, listing):
    """All belongs to root, and is neither writable by others nor setuid."""
    paths = [path for path in root.output(listing).split() if path.startswith(("/usr/", "/etc/"))]
    assert "/usr/bin/jobwatt-server" in paths
    assert root.output(f"find {' '.join(paths)} -maxdepth 0 ! -type l "
                       r"\( ! -user root -o -perm /6022 \)") == ""


def check_plugin(root, *settings):
    """Slurm's commands have few of the functions that it calls, so it must not be bound at once."""
    (root.path / "srv/slurm.conf").write_text(
        "\n".join(["ClusterName=test", "SlurmctldHost=localhost", *settings, ""]))
    (root.path / "srv/plugstack.conf").write_text("required acct_gather_energy_jobwatt.so\n")
    assert "--energy-report" in root.output("SLURM_CONF=/srv/slurm.conf sbatch --help", user=USER,
                                            network=False)


def test_debian_packages_from_install_to_purge(new_root, debs, newer_debs):
    root = new_root("debian")
    carry(root, "debs", debs)
    carry(root, "newer", newer_debs)
    root.output(f"{APT} install /srv/debs/jobwatt_*.deb")
    check_main_job(root)
    assert root.output("find /usr/bin /usr/lib -name 'jobwatt-agent*' -o -name 'jobwatt-server*' "
                       "-o -name 'acct_gather*'") == ""

    root.output(f"{APT} install slurm-client iproute2; echo '# mine' >/etc/slurm/slurm.conf")
    slurm_files = "find /etc/slurm -type f -exec md5sum {} +"
    before = root.output(slurm_files)
    root.output(f"{APT} install /srv/debs/*.deb")
    assert root.output(slurm_files) == before
    check_files(root, f"dpkg -L {PACKAGES}")
    check_plugin(root)
    check_site(root)

    config = root.path / "etc/jobwatt/config.ini"
    config.write_text("pue = 1.25\n")
    root.output(f"{APT} install /srv/newer/*.deb; dpkg -s jobwatt-server | grep '^Version.*next'")
    check_job_is_kept(root)
    root.output(f"{APT} remove {PACKAGES}")
    assert config.read_text() == "pue = 1.25\n"
    assert "Keeping /var/lib/jobwatt-server" in root.output(f"{APT} purge {PACKAGES}")
    assert root.output("find /usr /etc -name '*jobwatt*'") == ""
    assert list(root.path.glob("var/lib/jobwatt-agent/*"))
    root.output(f"{APT} install /srv/debs/*.deb")
    check_job_is_kept(root)


def test_the_debian_plugin_needs_its_own_release_of_slurm(debs, slurm_release):
    deb = next(each for each in debs if each.name.startswith("jobwatt-slurm_"))
    assert f"+slurm{slurm_release}_" in deb.name
    bounds = re.findall(r"slurm-wlm-basic-plugins \((\S+) (\S+)\)",
                        run("dpkg-deb", "-f", deb, "Depends").stdout)

    def fits(version):
        return not any(run("dpkg", "--compare-versions", version, *each).returncode
                       for each in bounds)
    series, micro = slurm_release.rsplit(".", 1)
    assert [fits(f"{series}.{int(micro) + step}-1+deb99u9") for step in (-1, 0, 1)] == [
        False, True, False]


def test_lintian_finds_no_error_and_no_lack_of_hardening(debs):
    if not shutil.which("lintian"):
        pytest.skip("needs lintian")
    done = run("lintian", "--display-info", *(each for each in debs if "dbgsym" not in each.name))
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert not re.search(r"^E:|hardening-no-(pie|relro|bindnow)", done.stdout, re.M)


def test_rpms_from_install_to_erase(new_root, debs, rpms, slurm_release):
    root = new_root("rpm")
    carry(root, "rpms", rpms)
    assert len(list(root.path.glob("srv/rpms/*"))) == 4
    # The libraries that they need come from Debian, by the names that the Debian packages give.
    needs = {name for deb in debs for name in re.findall(
        r"\blib[\w.+-]+", run("dpkg-deb", "-f", deb, "Depends").stdout)}
    root.output(f"{APT} install rpm python3 slurm-client iproute2 {' '.join(needs)}")
    requires = root.output("rpm -qp --requires /srv/rpms/jobwatt-slurm-*")
    assert re.search(rf"^slurm\(.*\) = {slurm_release}$", requires, re.M)
    assert "libsqlite3.so.0" in root.output("rpm -qp --requires /srv/rpms/jobwatt-server-*")

    root.output("rpm -i --nodeps /srv/rpms/jobwatt-[0-9]*")
    check_main_job(root)
    root.output("rpm -i --nodeps /srv/rpms/jobwatt-[a-z]*; rpm -V --nodeps " + PACKAGES)
    check_files(root, f"rpm -ql {PACKAGES}")
    own = next(root.path.glob("usr/lib/*/slurm-wlm")).relative_to(root.path)
    check_plugin(root, f"PluginDir=/{own}:/usr/lib64/slurm")
    check_site(root)

    config = root.path / "etc/jobwatt/config.ini"
    config.write_text("pue = 1.25\n")
    root.output("rpm --reinstall --nodeps /srv/rpms/*")  # which runs an upgrade's scriptlets
    assert config.read_text() == "pue = 1.25\n"
    check_job_is_kept(root)
    root.output(f"rpm -e {PACKAGES}")
    assert config.with_suffix(".ini.rpmsave").read_text() == "pue = 1.25\n"
    assert root.output("find /usr -name '*jobwatt*'") == ""
    root.output("rpm -i --nodeps /srv/rpms/*")
    check_job_is_kept(root)


@pytest.fixture(scope="module")
def facts(new_root, debs, newer_debs, rpms):
    kernel = find_kernel(BUILD)
    root = new_root("guest")
    for folder, packages in ("debs", debs), ("newer", newer_debs), ("rpms", rpms):
        carry(root, folder, packages)
    root.output(f"{APT} install systemd dbus slurmctld slurmd slurm-client rpm /srv/debs/*.deb\n"
                "rm /usr/sbin/policy-rc.d; apt-get clean\n"
                "echo n1 >/etc/hostname; echo 127.0.0.1 localhost n1 >/etc/hosts")
    shutil.copy(BUILD / "rig/burner", root.path / f"home/u{USER}")
    text = boot_with_systemd(kernel, root.path, ROOT / "tests/rig/systemd_guest.sh")
    print(text)
    return {name: rest.strip() for name, rest in re.findall(r"^fact (\S+) (.*)", text, re.M)}


def test_the_services_run_in_their_sandboxes(facts):
    # The user, capabilities, no new privileges, a filter of system calls, and the root's mode.
    read_search, ptrace = 1 << 2, 1 << 19
    assert facts["jobwatt-agent.sandbox"] == f"root {read_search | ptrace:016x} 1 2 ro"
    assert facts["jobwatt-server.sandbox"] == f"jobwatt {0:016x} 1 2 ro"
    assert facts["crashes"].split() == ["0", "0"]
    files = {path: rest for path, *rest in (each.split(":") for each in facts["files"].split())}
    assert files.pop("/run/jobwatt/agent.sock") == ["root", "666"]
    assert "/var/lib/jobwatt-agent/metrics.token" in files
    for path, (owner, mode) in files.items():
        assert (owner, mode[1:]) == ("jobwatt" if "jobwatt-server" in path else "root", "00"), path


@pytest.mark.parametrize("way", ["hooks", "plugin"])
def test_the_server_shows_a_job_of_slurms(facts, way):
    job = json.loads(facts[way])
    assert (job["user"], job["verified"]) == (f"u{USER}", True)
    assert (job["energy_j"]["cpu"], job["basis"]["cpu"]) == (JOB_J, "counter")


def test_a_user_who_cannot_read_rapl_gets_it_from_the_agent(facts):
    report = json.loads(facts["run"])
    assert (report["energy_j"]["cpu"], report["basis"]["cpu"]) == (JOB_J, "counter")


def test_the_plugin_ends_a_jobs_output_with_its_energy(facts):
    assert re.search(r"jobwatt: job 2 .*CPU 20.0 J", facts["summary"])


def test_the_drop_in_lets_the_agent_profile_a_program_in_a_closed_home(facts):
    assert re.search(r"burner;\S*;hot", facts["stacks"])


@pytest.mark.parametrize("stage", ["installed", "purged", "rpm.installed", "rpm.erased"])
def test_no_service_runs_unasked_or_is_left_behind(facts, stage):
    assert (facts[f"{stage}.pids"].split(), facts[f"{stage}.links"]) == (["0", "0"], "")


def test_an_upgrade_restarts_the_services_that_run(facts):
    before, after = (facts[f"{stage}.pids"].split() for stage in ("started", "upgraded"))
    assert len({"0", *before, *after}) == 5
    # The agent had been stopped.
    before, after = (facts[f"rpm.{stage}.pids"].split() for stage in ("started", "upgraded"))
    assert len({"0", before[0], after[0]}) == 3 and after[1] == "0"
    assert facts["upgraded.enabled"] == facts["rpm.upgraded.enabled"] == "enabled enabled"


@pytest.mark.parametrize("stage", ["upgraded", "rpm"])
def test_a_job_outlasts_an_upgrade_and_a_purge(facts, stage):
    assert json.loads(facts[stage])["energy_j"]["cpu"] == JOB_J
