# shellcheck shell=bash
# For ./dev: which of the system's packages are missing, and having them installed.

have() { command -v "$1" >/dev/null; }

# Looks where CMake will, so that modules and conda count as well as packages.
have_header() {
    local IFS=: folder
    for folder in $CMAKE_INCLUDE_PATH ${CMAKE_PREFIX_PATH//:/\/include:}/include /usr/{,local/}include; do
        [[ -f $folder/$1 ]] && return
    done
    return 1
}

# shellcheck disable=SC2086 # CC may hold options
links() { $CC -x c -o /dev/null "$@" - <<<$'#include <stdio.h>\nint main(void) { return 0; }' 2>/dev/null; }

# The first python3 on PATH may not be the one that the system's packages serve.
python_with() {
    local python
    for python in python3 /usr/bin/python3 python3.12; do
        "$python" -c "import sys, $1; sys.exit(sys.version_info < (3, 9))" 2>/dev/null &&
            echo "$python" && return
    done
    return 1
}

have_mpi() { have "mpirun.$1" && "mpicc.$1" -E -x c - <<<'#include <mpi.h>' &>/dev/null; }

# Any Python's will do: the extension keeps to the stable ABI.
have_python_headers() {
    compgen -G '/usr/include/python3*/Python.h' >/dev/null ||
        [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/Python.h ]]
}

# Prints the packages for those needs that are not met.
missing() {
    local need python=python3
    ! grep -qs platform:el8 /etc/os-release || python=python3.12
    pick() { if have apt-get || ! have dnf; then echo "$1"; else echo "$2"; fi; }
    for need; do
        case $need in
        jobwatt) missing cc make cmake json-c inih ;;
        cc) links || pick "gcc libc6-dev" gcc ;;
        json-c) have_header json-c/json.h || pick libjson-c-dev json-c-devel ;;
        inih) have_header ini.h || pick libinih-dev inih-devel ;;
        cmocka) have_header cmocka.h || pick libcmocka-dev libcmocka-devel ;;
        rocm-smi) have_header rocm_smi/rocm_smi.h || pick librocm-smi-dev rocm-smi-devel ;;
        sanitizers) links -fsanitize=address,undefined || pick gcc "libasan libubsan" ;;
        libfuzzer) { CC=clang links -fsanitize=address,fuzzer-no-link && have llvm-symbolizer; } ||
            pick "clang libclang-rt-dev llvm" "clang compiler-rt llvm" ;;
        thread-sanitizer) links -fsanitize=thread || pick gcc libtsan ;;
        python) python_with json >/dev/null || pick python3 $python ;;
        pytest) python_with pytest >/dev/null || pick python3-pytest $python-pytest ;;
        pandas) python_with pytest,pandas >/dev/null || pick python3-pandas $python-pandas ;;
        pip) /usr/bin/python3 -c 'import setuptools, pip' 2>/dev/null || echo python3-pip python3-setuptools ;;
        cross) { have aarch64-linux-gnu-gcc && have qemu-aarch64; } ||
            pick "gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user" "" ;;
        python-headers) have_python_headers || pick python3-dev $python-devel ;;
        h5py) python_with pytest,h5py >/dev/null || pick python3-h5py $python-h5py ;;
        hdf5) have_header hdf5.h || have_header hdf5/serial/hdf5.h || pick libhdf5-dev hdf5-devel ;;
        libdw) have_header elfutils/libdwfl.h || pick libdw-dev elfutils-devel ;;
        g++) have g++ || pick g++ gcc-c++ ;;
        chromium) have chromium || have chromium-browser || echo chromium ;;
        ip) PATH=$PATH:/usr/sbin have ip || pick iproute2 iproute ;;
        agent) missing curl microhttpd munge ;;
        server) missing agent sqlite zstd yajl ;;
        sqlite) have_header sqlite3.h || pick libsqlite3-dev sqlite-devel ;;
        zstd) have_header zstd.h || pick libzstd-dev libzstd-devel ;;
        yajl) have_header yajl/yajl_parse.h || pick libyajl-dev yajl-devel ;;
        libpq) have_header libpq-fe.h || have_header postgresql/libpq-fe.h || pick libpq-dev libpq-devel ;;
        snappy) have_header snappy-c.h || pick libsnappy-dev snappy-devel ;;
        postgresql) have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ||
            pick postgresql postgresql-server ;;
        victoria-metrics) have victoria-metrics || pick victoria-metrics "" ;;
        munged) [[ -x /usr/sbin/munged ]] || echo munge ;;
        jsonschema) python_with pytest,jsonschema >/dev/null || pick python3-jsonschema $python-jsonschema ;;
        matplotlib) python_with pytest,matplotlib >/dev/null || pick python3-matplotlib "" ;;
        certificates) [[ -s /etc/ssl/certs/ca-certificates.crt || -s /etc/pki/tls/cert.pem ]] ||
            echo ca-certificates ;;
        pdftotext) have pdftotext || echo poppler-utils ;;
        mpi4py) python_with pytest,mpi4py >/dev/null || pick python3-mpi4py "" ;;
        slurmdbd) [[ -x /usr/sbin/slurmdbd && -x /usr/sbin/mariadbd ]] || pick "slurmdbd mariadb-server" "" ;;
        curl) have_header curl/curl.h || compgen -G '/usr/include/*/curl/curl.h' >/dev/null ||
            pick libcurl4-openssl-dev libcurl-devel ;;
        microhttpd) have_header microhttpd.h || pick libmicrohttpd-dev libmicrohttpd-devel ;;
        munge) have_header munge.h || pick libmunge-dev munge-devel ;;
        prometheus) { have prometheus && have promtool; } || pick prometheus "" ;;
        npm) [[ -f web/prebuilt/index.html ]] || have npm || echo npm ;;
        apache) compgen -G '/usr/lib*/*/modules/mod_auth_openidc.so' >/dev/null ||
            pick "apache2-bin libapache2-mod-auth-openidc" "" ;;
        node-exporter) have prometheus-node-exporter || pick prometheus-node-exporter "" ;;
        slurm) { have srun && [[ -x /usr/sbin/slurmctld && -x /usr/sbin/slurmd && -x /usr/sbin/munged ]]; } ||
            pick "slurmctld slurmd slurm-client munge" "" ;;
        slurm-headers) have_header slurm/spank.h || pick libslurm-dev slurm-devel ;;
        sh5util) have sh5util || pick slurm-wlm-hdf5-plugin "" ;;
        qemu) [[ $HOSTTYPE != x86_64 ]] || { have qemu-system-x86_64 && have busybox && have cpio; } ||
            pick "qemu-system-x86 busybox-static cpio" "" ;;
        gfortran) have gfortran || pick gfortran gcc-gfortran ;;
        openmpi) have_mpi openmpi || pick "openmpi-bin libopenmpi-dev" "" ;;
        mpich) have_mpi mpich || pick "mpich libmpich-dev" "" ;;
        clang-*) have "$need" || pick "$need" clang-tools-extra ;;
        flake8 | mypy) have "$need" || pick "$need" "python3-$need" ;;
        shellcheck) have shellcheck || pick shellcheck ShellCheck ;;
        bash-completion) [[ -f /usr/share/bash-completion/bash_completion ]] || echo bash-completion ;;
        man) have man || echo man-db ;;
        time) [[ -x /usr/bin/time ]] || echo time ;;
        debootstrap) PATH=$PATH:/usr/sbin have debootstrap || pick debootstrap "" ;;
        debhelper) { have dh && have dh_python3 && have g++; } || echo build-essential debhelper dh-python ;;
        rpmbuild) have rpmbuild || pick rpm rpm-build ;;
        lintian) have lintian || pick lintian "" ;;
        mke2fs) PATH=$PATH:/usr/sbin have mke2fs || echo e2fsprogs ;;
        *) have "$need" || echo "$need" ;;
        esac
    done
}

# Asks for a password only where it may work: a refused sudo is reported to the administrators.
as_root() {
    if ((EUID == 0)); then
        "$@"
    elif sudo -n true 2>/dev/null || { have sudo && [[ " $(id -Gn) " =~ \ (sudo|wheel|admin)\  ]]; }; then
        sudo "$@"
    else
        return 1
    fi
}

need() {
    local packages
    read -rd '' -a packages < <(missing "$@") || true
    ((${#packages[@]})) || return 0
    as_root sh tools/install_packages.sh "${packages[@]}" && return
    echo "dev: packages are missing, and could not be installed. Ask an administrator to run:"
    if have apt-get || ! have dnf; then
        echo "    apt-get install ${packages[*]}"
    else
        echo "    dnf install ${packages[*]}"
        echo "with EPEL and CRB (PowerTools) enabled."
    fi
    echo "Modules or a conda environment that provide the same will do too."
    return 1
}

# optional CONSEQUENCE NEED...
optional() { need "${@:2}" || echo "dev: going on without them: $1"; }
