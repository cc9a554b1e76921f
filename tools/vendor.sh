# shellcheck shell=bash
# For ./dev test: what is fetched into the checkout, and never installed on the machine.

# from_conda FOLDER [OPTION] PACKAGE...: makes build/vendor/FOLDER, unless it is there.
from_conda() {
    local conda folder=$PWD/build/vendor/$1
    [[ ! -s $folder/conda-meta/history ]] || return 0
    for conda in micromamba mamba conda; do
        timeout 600 $conda create -qy -p "$folder" --override-channels -c conda-forge "${@:2}" \
            >>build/vendor/log 2>&1 && return
        rm -rf "$folder"
    done
    return 1
}

# RHEL 8's compiler, glibc and SQLite with our oldest CMake, and Debian's libraries for aarch64.
other_platforms() {
    [[ $HOSTTYPE == x86_64 ]] || return 0
    { from_conda el8 gcc_impl_linux-64=8.5 sysroot_linux-64=2.28 cmake=3.18 json-c=0.15 cmocka \
        libcurl libmicrohttpd munge zstd yajl elfutils hdf5 libpq snappy &&
        from_conda sqlite-3.26 --no-deps sqlite=3.26; } ||
        echo "dev: nothing came from conda-forge, so the tests on glibc 2.28 will be skipped"
    { need cross && { [[ -d build/vendor/arm64 ]] ||
        sh tools/unpack_arm64.sh build/vendor/arm64 libc6-dev lib{json-c,inih,cmocka,microhttpd}-dev \
            lib{curl4-openssl,munge,sqlite3,zstd,yajl,dw,slurm}-dev >>build/vendor/log 2>&1; }; } ||
        echo "dev: no tools or libraries for aarch64, so its tests will be skipped"
}

# Without these headers two checks are skipped, so each is tried for once per build folder.
vendor_headers() {
    local header
    if mkdir build/vendor 2>/dev/null; then
        need rocm-smi >build/vendor/log 2>&1 || true
        [[ -n ${NVML_INCLUDE_DIR-} ]] || from_conda nvml cuda-nvml-dev || true
    fi
    for header in "$PWD"/build/vendor/nvml/{.,targets/*}/include/nvml.h; do
        [[ ! -f $header ]] || export NVML_INCLUDE_DIR=${NVML_INCLUDE_DIR:-${header%/*}}
    done
}

# The dashboards' linters and Playwright. The build installs what it needs by itself.
web_tools() {
    [[ web/node_modules/.package-lock.json -nt web/package-lock.json ]] ||
        (cd web && npm ci --prefer-offline --fetch-retries=1 --loglevel=error >/dev/null)
}

# A kernel for the tests' QEMU guest. It is only unpacked, so that nothing ever boots this machine with it.
guest_kernel() (
    compgen -G 'build/vendor/kernel/boot/vmlinuz-*' >/dev/null && return
    mkdir -p build/vendor/kernel && cd build/vendor/kernel &&
        apt-get download -qq "$(apt-cache depends linux-image-amd64 | sed -n 's/.*Depends: //p;T;q')" &&
        dpkg-deb -x ./*.deb . && rm ./*.deb
)
