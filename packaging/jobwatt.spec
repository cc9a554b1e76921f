# rpmbuild -ta jobwatt-VERSION.tar.gz [--without slurm]
# For RHEL 8 and 9 and their like, with EPEL and CRB (PowerTools). It uses none of their macros
# for CMake and systemd, so that what the tests run with Debian's rpm is what runs there.
%bcond_without slurm
%global build_number 1

# Slurm loads only the plugins of its own release, down to the third number.
%global slurm_release %(n=$(echo SLURM_VERSION_NUMBER | cpp -P -include slurm/slurm.h 2>/dev/null | tail -n 1); printf %%d.%%02d.%%d $((n >> 16)) $((n >> 8 & 255)) $((n & 255)))
%{!?slurm_plugin_dir: %global slurm_plugin_dir %{_libdir}/slurm}

%if 0%{?rhel} == 8
# Its own Python is too old.
%global python_package python3.12
%global __python3 /usr/bin/python3.12
%else
%global python_package python3
%endif
%{!?python3_sitearch: %global python3_sitearch %{_prefix}/lib/python3/dist-packages}

# The build chooses by itself what is optimised at link time.
%global _lto_cflags %{nil}
%global data_dir %{_localstatedir}/lib

Name:           jobwatt
Version:        0.1.0
Release:        %{build_number}%{?dist}
Summary:        Energy, carbon and cost of a cluster job
License:        Apache-2.0 AND CC-BY-SA-4.0
Source0:        jobwatt-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  cmake >= 3.18
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  elfutils-devel
BuildRequires:  gnutls-devel
BuildRequires:  hdf5-devel
BuildRequires:  inih-devel
BuildRequires:  libcurl-devel
BuildRequires:  libmicrohttpd-devel
BuildRequires:  libpq-devel
BuildRequires:  libzstd-devel
BuildRequires:  munge-devel
BuildRequires:  snappy-devel
BuildRequires:  sqlite-devel
BuildRequires:  yajl-devel
BuildRequires:  %{python_package}-devel
BuildRequires:  %{python_package}-rpm-macros
# RHEL 8's is too old. --define 'json_c_prefix DIR' links a newer one's static library.
%{!?json_c_prefix:BuildRequires:  json-c-devel >= 0.14}
%if %{with slurm}
BuildRequires:  slurm-devel >= 22.05
%endif

%description
jobwatt measures what a command used: energy, carbon, money, GPUs, network
and I/O. It needs no privileges, and marks what it had to estimate.

This package has the jobwatt command, which also asks a site's server about
jobs, and the library and Python package that mark regions in a program.

%package agent
Summary:        Energy, carbon and cost of cluster jobs: node agent
Requires:       jobwatt%{?_isa} = %{version}-%{release}

%description agent
The agent runs on each compute node. It divides the node's energy among the
jobs, sends its records to jobwatt-server, and serves them to Prometheus.

%package server
Summary:        Energy, carbon and cost of cluster jobs: server and dashboards
License:        Apache-2.0 AND CC-BY-SA-4.0 AND MIT
Requires:       jobwatt%{?_isa} = %{version}-%{release}
Requires(pre):  shadow-utils
Recommends:     libpq
Recommends:     snappy
Provides:       user(jobwatt)
Provides:       group(jobwatt)

%description server
The server keeps what the agents and Slurm tell of jobs, and answers the
jobwatt command, its own dashboards and an HTTP API.

Its data, in /var/lib/jobwatt-server, stays when the package is erased.

%if %{with slurm}
%package slurm
Summary:        Energy, carbon and cost of cluster jobs: Slurm plugin
# So that dnf takes a rebuild for an upgrade. This redefines the macro, so the package comes last.
Release:        %{build_number}.slurm%{slurm_release}%{?dist}
Requires:       slurm%{?_isa} = %{slurm_release}
Suggests:       jobwatt-agent

%description slurm
The plugin puts each job's own energy into sstat and sacct, and a summary at
the end of its output. Compute nodes need jobwatt-agent beside it.

It suits only the release of Slurm that it was built for, and does nothing
until slurm.conf and plugstack.conf name it.
%endif

%prep
%setup -q

%build
%set_build_flags
cmake -S . -B build -G "Unix Makefiles" -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBDIR=%{_lib} \
    -DJOBWATT_PARTS=hdf5,stacks,client,python,agent,server,dashboards,postgres,remote-write,yajl%{?with_slurm:,slurm} \
    %{?json_c_prefix:-DCMAKE_PREFIX_PATH=%{json_c_prefix}} %{!?json_c_prefix:-DJOBWATT_SHARED_DEPENDENCIES=ON} \
    -DJOBWATT_PYTHON_DIR=%{python3_sitearch} \
    -DJOBWATT_SLURM_DIR=%{slurm_plugin_dir}
make -C build %{?_smp_mflags}

%install
# A package has its component's files, and the folders that are jobwatt's own. The man pages are
# compressed later, and Python's folder gains byte code.
for part in client agent server %{?with_slurm:slurm}; do
    DESTDIR=$PWD/parts/$part cmake --install build --component $part
    find parts/$part -mindepth 1 \
        -path '*%{python3_sitearch}/jobwatt' -prune -printf '/%%P\n' -o \
        -type d \( -name jobwatt -o -path '*/jobwatt/*' \) -printf '%%%%dir /%%P\n' -o \
        -type f -path '*%{_mandir}/*' -printf '/%%P*\n' -o \
        ! -type d -printf '/%%P\n' >$part.files
    mkdir -p %{buildroot}
    cp -a parts/$part/. %{buildroot}
done
# RPM finds the needs of executable files only, and CMake on Debian leaves libraries without the bit.
find %{buildroot} -type f -name '*.so*' -exec chmod 755 {} +
install -Dm 644 packaging/config.ini %{buildroot}%{_sysconfdir}/jobwatt/config.ini
install -d %{buildroot}%{data_dir}/jobwatt-agent %{buildroot}%{data_dir}/jobwatt-server

# A site configures its services first, so none is started. An upgrade restarts those that run.
%define stop_if_erased() \
if [ "$1" = 0 ] && command -v systemctl >/dev/null; then \
    systemctl --quiet --no-reload disable %1 || : \
    [ ! -d /run/systemd/system ] || systemctl stop %1 || : \
fi
%define restart_if_upgraded() \
if [ -d /run/systemd/system ]; then \
    systemctl daemon-reload || : \
    [ "$1" = 0 ] || systemctl try-restart %1 || : \
fi

%preun agent
%stop_if_erased jobwatt-agent.service

%postun agent
%restart_if_upgraded jobwatt-agent.service

%pre server
# A site may have made the user already, to give it one uid on all hosts.
getent group jobwatt >/dev/null || groupadd --system jobwatt
getent passwd jobwatt >/dev/null ||
    useradd --system --gid jobwatt --home-dir %{data_dir}/jobwatt-server --no-create-home \
        --shell /usr/sbin/nologin jobwatt

%preun server
%stop_if_erased jobwatt-server.service

%postun server
%restart_if_upgraded jobwatt-server.service

%files -f client.files
%license LICENSE NOTICE
%dir %{_sysconfdir}/jobwatt
%config(noreplace) %{_sysconfdir}/jobwatt/config.ini

%files agent -f agent.files
%dir %attr(0700,root,root) %{data_dir}/jobwatt-agent

%files server -f server.files
%license web/prebuilt/licenses.txt
%dir %attr(0700,jobwatt,jobwatt) %{data_dir}/jobwatt-server

%if %{with slurm}
%files slurm -f slurm.files
%license LICENSE
%endif

%changelog
* Thu Dec 31 2026 jobwatt maintainers <maintainers@jobwatt.invalid> - 0.1.0-1
- First release.
