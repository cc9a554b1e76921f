#!/usr/bin/env bash
# package.sh FOLDER [deb|rpm]: puts the source archive there, and the packages that are built from it.
set -euo pipefail
umask 022
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

version=$(sed -n 's/^project(jobwatt VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
name=jobwatt-$version
archive=$out/$name.tar.gz

fail() { echo "package: $*" >&2; exit 1; }

check_versions() {
    [[ $(head -n 1 packaging/debian/changelog) == "jobwatt ($version-"* ]] ||
        fail "packaging/debian/changelog does not begin with version $version"
    grep -qx "Version: *$version" packaging/jobwatt.spec ||
        fail "packaging/jobwatt.spec does not have version $version"
}

# Outside git this is an unpacked archive, which gives the same archive again.
list_files() {
    if [[ -e .git ]]; then
        git ls-files -z
    else
        find . \( -path './build*' -o -path ./debian -o -path './obj-*' -o -path ./dist \
            -o -name '*.egg-info' -o -name node_modules -o -name __pycache__ -o -name '.*_cache' \
            -o -name jobwatt_results \) -prune -o ! -type d -print0
    fi
}

last_change() { if [[ -e .git ]]; then git log -1 --format=%ct; else stat -c %Y CMakeLists.txt; fi; }

build_dashboards() (
    cd "$work/$name/web"
    npm ci --omit=dev --prefer-offline --fetch-retries=1 --loglevel=error >/dev/null
    npm run --silent build -- prebuilt
    rm -r node_modules
)

make_archive() {
    local time=${SOURCE_DATE_EPOCH:-$(last_change)}
    mkdir "$work/$name"
    list_files | tar --null -T - -c | tar -xC "$work/$name"
    [[ -f $work/$name/web/prebuilt/index.html ]] || build_dashboards
    tar -cC "$work" --format=gnu --sort=name --mtime="@$time" --owner=0 --group=0 --numeric-owner \
        --mode=u+rw,go-w,a+rX,a-s "$name" | gzip -9n >"$work/archive"
    mv "$work/archive" "$archive"
    rm -r "${work:?}/$name"
    echo "$archive"
}

# These two are the steps of docs/installing.md.
make_deb() {
    tar -xf "$archive" -C "$work"
    cd "$work/$name"
    cp -r packaging/debian .
    dpkg-buildpackage -b --no-sign
}

make_rpm() {
    # Where rpm does not manage the system, it knows of no installed package.
    local options=()
    rpm -q rpm &>/dev/null || options=(--nodeps)
    rpmbuild -ta "${options[@]}" --define "_topdir $work" "$archive"
}

check_versions
make_archive
[[ -n ${2-} ]] || exit 0
echo "package: building, with the log in $out/$2.log" >&2
# Not in a condition, where bash would let its steps fail.
set +e
(set -e; "make_$2") &>"$out/$2.log"
status=$?
set -e
((status == 0)) || { tail -n 30 "$out/$2.log" >&2; exit 1; }
rm -f "$out"/jobwatt*."$2"
find "$work" -name "jobwatt*.$2" -exec mv {} "$out" \;
printf '%s\n' "$out"/jobwatt*."$2"
