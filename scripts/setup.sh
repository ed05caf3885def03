# shellcheck shell=bash
# Sourced by ./run, ./test and .ci/run: the Debian packages that they need, and building.
# What ./run calls must work with macOS's bash 3.2, and without GNU's options.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# The lists are used by the scripts that source this one.
# shellcheck disable=SC2034
{
  build_packages=(g++ cmake ninja-build pkgconf libsqlite3-dev libssl-dev libcurl4-openssl-dev
    libfmt-dev nlohmann-json3-dev libcli11-dev libtomlplusplus-dev libpq-dev libzookeeper-mt-dev
    libmariadb-dev libboost-dev libspdlog-dev prometheus-cpp-dev libcsv-dev libsimdjson-dev
    libhiredis-dev libabsl-dev tzdata)
  quick_packages=(libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev libfaketime make
    ccache python3-pytest python3-pytest-xdist strace spin uuid-dev python3-jsonschema python3-redis
    python3-selenium openssl curl iproute2 pybind11-dev python3-dev gunicorn python3-build
    python3-venv python3-setuptools python3-wheel python3-pip git dpkg-dev file groff-base zsh fish
    mypy golang-go openjdk-17-jdk-headless maven junit4 libsurefire-java
    libmaven-{compiler,resources,jar,install}-plugin-java python3-yaml python3-pybind11)
  command -v npm >/dev/null || quick_packages+=(nodejs npm) # Any Node.js from 18 on will do.
  server_packages=(etcd-server etcd-client postgresql-15 pgbouncer libzookeeper-java
    openjdk-17-jre-headless mariadb-server-core mariadb-client nftables redis-tools
    prometheus chromium chromium-driver systemd jq python3-django python3-djangorestframework
    python3-sqlalchemy python3-alembic python3-psycopg2 uwsgi-core uwsgi-plugin-python3
    golang-github-lib-pq-dev libeclipselink-java libjpa-2.1-spec-java libjackson2-databind-java
    libpostgresql-jdbc-java redis-server haproxy)
  clang_packages=(clang-22 libclang-rt-22-dev llvm-22)
  long_packages=(clang-22 libc++-22-dev libc++abi-22-dev llvm-22 bubblewrap qemu-user-static umoci
    skopeo docker-registry firefox-esr)
  release_packages=(gcc cmake ninja-build make ccache pkgconf dpkg-dev perl jq)
  # The qemu of qemu-user aborts when a forked child starts a thread. The static one does not.
  aarch64_packages=(g++-aarch64-linux-gnu qemu-user-static)
  lint_packages=(clang-format-22 clang-tidy-22 flake8 mypy shellcheck node-typescript checkstyle
    go-staticcheck libjpa-2.1-spec-java libjackson2-databind-java)
}

say() { echo "$(basename "$0"): $*" >&2; }

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qx 'VERSION_ID="12"' /etc/os-release
}

# On Debian, the one that sees Debian's modules, whichever comes first in PATH.
system_python() { if is_debian_12; then /usr/bin/python3 "$@"; else python3 "$@"; fi; }

# Runs as root. Tests start servers of their own, so no package may start or enable a service.
install_quietly() {
  local policy=/usr/sbin/policy-rc.d units
  if [[ ! -e $policy ]]; then
    printf '#!/bin/sh\nexit 101\n' >"$policy" && chmod +x "$policy"
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
  fi
  units=$(ls /etc/systemd/system/multi-user.target.wants 2>/dev/null)
  apt-get update -qq || true
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" || return
  command -v systemctl >/dev/null || return 0
  comm -13 <(echo "$units") <(ls /etc/systemd/system/multi-user.target.wants 2>/dev/null) |
    xargs -r systemctl disable
}

need_packages() {
  local package missing=() elevate=()
  if ! is_debian_12; then
    unchecked_packages+=("$@")
    trap 'list_packages' ERR
    return
  fi
  for package in "$@"; do
    # shellcheck disable=SC2016
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  ((EUID == 0)) || elevate=(sudo)
  "${elevate[@]}" bash -c "$(declare -f install_quietly); install_quietly \"\$@\"" - \
    "${missing[@]}" >&2 </dev/null || {
    say "that failed; as root, run: apt-get install ${missing[*]}"
    exit 1
  }
}

# need_conda_program NAME VARIABLE PACKAGE...: installs packages that Debian lacks from conda-forge,
# unless VARIABLE names a bin folder that has their programs. They go where the user `nobody` can
# run them, which a home folder may not allow. tests/system/servers/conda.py looks there.
need_conda_program() {
  local name=$1 variable=$2 folder=/var/tmp/oncely-$1-$EUID
  shift 2
  [[ -z ${!variable:-} ]] || return 0
  if [[ -L $folder || (-e $folder && ! -O $folder) ]]; then
    say "$folder is a link or another user's; remove it, or set $variable"
    exit 1
  fi
  [[ ! -e $folder/.complete || ! -d $folder/bin ]] || return 0
  if ! command -v micromamba >/dev/null; then
    if [[ ${CI:-} == true ]]; then
      say "the tests need $*; install micromamba, or set $variable to a folder with the programs"
      exit 1
    fi
    export ONCELY_TEST_LEFT_OUT="${ONCELY_TEST_LEFT_OUT:-} $name"
    return
  fi
  say "installing $* in $folder"
  rm -rf "$folder"
  (umask 022 && micromamba create -q -y -p "$folder" -c conda-forge --override-channels "$@") \
    >&2 </dev/null || {
    say "that failed; try again, or set $variable to a folder with the programs"
    exit 1
  }
  touch "$folder/.complete"
}

need_conda_programs() {
  need_conda_program mysql-8.4 ONCELY_TEST_MYSQL_BIN mysql-server=8.4 mysql-client=8.4
  need_conda_program kubernetes-1.34 ONCELY_TEST_KUBERNETES_BIN kubernetes-server=1.34 \
    kubernetes-client=1.34 kubernetes-helm=4
  need_conda_program valkey-9 ONCELY_TEST_VALKEY_BIN valkey-server=9
  need_conda_program redis-8 ONCELY_TEST_REDIS_BIN redis-server=8
  [[ -z ${ONCELY_TEST_LEFT_OUT:-} ]] ||
    say "micromamba is not installed, so the tests on these are left out:$ONCELY_TEST_LEFT_OUT"
}

list_packages() {
  say "this is not Debian 12, so nothing was installed. Install your system's equivalents of:"
  echo "  ${unchecked_packages[*]}" >&2
}

# Off Debian 12, ./run installs nothing. This names the programs without which CMake cannot start,
# and cmake/surveying.cmake does the rest.
need_build_programs() {
  local lacking='' version names
  version=$(cmake --version 2>/dev/null | sed -n -E '1s/[^0-9]*([0-9]+)\.([0-9]+).*/\1 * 100 + \2/p')
  ((${version:-0} >= 325)) || lacking+=', CMake 3.25 or later'
  has_one_of ninja make || lacking+=', ninja or make'
  [[ -n ${CXX:-} ]] || has_one_of c++ g++ clang++ || lacking+=', a C++ compiler'
  [[ -n $lacking ]] || return 0
  names=$(sed -E '/^(#|Python|pybind11)/d; s/ .*//' "$root/cmake/packages.txt" | tr '\n' ' ')
  say "building needs${lacking#,}. To install all that a build can use:"
  echo "  $(sh "$root/cmake/install-command.sh" "$names")" >&2
  exit 1
}

has_one_of() {
  local program
  for program in "$@"; do command -v "$program" >/dev/null && return; done
  return 1
}

# Waits for the lock of the file that is open as descriptor 9. macOS has Perl but no flock.
lock_descriptor_9() {
  if has_one_of flock; then
    flock 9
  else
    perl -e 'open(my $file, ">&=", 9) or die $!; flock($file, 2) or die $!'
  fi
}

# configure PRESET: does nothing if the last configuration still holds.
configure() {
  local preset=$1 folder=$root/build/$1 options=() choices=''
  if ! is_debian_12; then
    has_one_of ninja || options+=(-G 'Unix Makefiles' -DCMAKE_TARGET_MESSAGES=OFF)
    [[ $preset != release ]] ||
      options+=("-DCMAKE_PROJECT_oncely_INCLUDE=$root/cmake/surveying.cmake" --log-level=NOTICE)
    choices="${CXX:-} ${options[*]}"
  fi
  if [[ $root/CMakePresets.json -nt $folder/.configured ||
    $(<"$folder/.configured") != "$choices" ]]; then
    has_one_of ccache && options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
    rm -f "$folder/.configured"
    # Without --fresh, a change of compiler makes CMake drop the preset's other variables.
    cmake -S "$root" --fresh --preset "$preset" --log-level=WARNING "${options[@]}" || return
    echo "$choices" >"$folder/.configured"
  elif [[ -s $folder/left-out.txt ]]; then
    cmake "$folder" >/dev/null # What was left out may have been installed since.
  fi
}

drop_idle_lines() {
  local line
  while IFS= read -r line; do
    case $line in
      'ninja: Entering'* | 'ninja: no work'* | *'Re-checking globbed'*) ;;
      *) printf '%s\n' "$line" ;;
    esac
  done
}

# build PRESET [TARGET]...: says nothing if all is up to date.
build() {
  local preset=$1 folder=$root/build/$1 builder=(ninja)
  shift
  has_one_of ninja || builder=(make -s)
  mkdir -p "$folder"
  (
    lock_descriptor_9 # two commands in one pipeline must not build at once
    configure "$preset" || exit
    set -o pipefail
    # The presets `dev` and `release` differ only in this flag, so they can share ccache's objects.
    # A warning that `./run` met first is then printed without failing `./test`, but CI builds
    # `dev` first.
    export CCACHE_IGNOREOPTIONS=-Werror
    "${builder[@]}" -C "$folder" -j "$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)" "$@" |
      drop_idle_lines
  ) 9>"$folder/.lock" >&2 </dev/null
}
