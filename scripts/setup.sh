#!/usr/bin/env bash
# Installs what Kindling needs on Debian 12, and does nothing if it is all there. GCC 16 and
# CMake 4.4 must be on PATH already, and for the linters Node.js 26.
#
#   scripts/setup.sh        what building and running needs; prints the SPARK_HOME to use
#   scripts/setup.sh test   also the linters, the test tools and both Spark releases under test
#   scripts/setup.sh long   also the other Spark and Java releases, for the tests marked "long"
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

BUILD_PACKAGES=(
  ccache libc6-dev mold ninja-build pkgconf protobuf-compiler
  libasio-dev libboost1.81-dev libboost-json1.81-dev libboost-url1.81-dev libcli11-dev
  libcurl4-openssl-dev libfmt-dev libgtest-dev libprotobuf-dev libspdlog-dev
  libarchive-dev libbenchmark-dev libre2-dev libsqlite3-dev libssl-dev libzip-dev zlib1g-dev
  libmimalloc-dev libzookeeper-mt-dev ca-certificates dpkg-dev file lowdown procps python3
)
TEST_PACKAGES=(
  black clang-format-22 clang-tidy-22 clang-tools-22 flake8 git man-db mypy shellcheck systemd
  clang-22 libclang-rt-22-dev curl iproute2 libwrap0 openssh-client openssl socat
  chromium chromium-driver python3-selenium
  python3-jsonschema python3-psutil python3-pytest python3-pytest-timeout python3-yaml
)
FROM_CONDA_FORGE=(--yes --quiet --override-channels --channel conda-forge)

have() { command -v "$1" >/dev/null; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

install_packages() {
  local installed package missing=() apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package};')
  for package; do
    [[ ";$installed" == *";installed $package;"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  "${apt[@]}" update
  "${apt[@]}" -o DPkg::Lock::Timeout=300 install --yes --no-install-recommends "${missing[@]}"
}

# install_spark SPARK_HOME: the path ends in spark-VERSION/pyspark. The pyspark package is a whole
# Spark, with bin/ and jars/. It is moved into place only when complete.
install_spark() {
  [[ ! -d $1/jars ]] || return 0
  if [[ ! $1 =~ ^"$KINDLING_CACHE"/spark-([0-9.]+)/pyspark$ ]]; then
    echo "$1 is not a Spark installation: it has no jars folder"
    return 1
  fi
  local version=${BASH_REMATCH[1]} draft=$1.draft jars
  echo "Installing Spark $version in $1"
  rm -rf "$draft"
  mkdir -p "${1%/*}"
  if have micromamba; then
    micromamba create "${FROM_CONDA_FORGE[@]}" --no-deps --prefix "$draft" "pyspark=$version"
  elif have conda; then
    # conda cannot place a Python package in an environment that has no Python.
    conda create "${FROM_CONDA_FORGE[@]}" --no-deps --prefix "$draft" python "pyspark=$version"
  else
    install_packages python3-pip
    "$KINDLING_PYTHON" -m pip install --quiet --no-deps --target "$draft" "pyspark==$version"
  fi
  jars=$(find "$draft" -type d -path '*/pyspark/jars' -prune -print -quit)
  mv --no-target-directory "${jars%/jars}" "$1"
  rm -rf "$draft"
}

# install_java VERSION: Debian 12 has only 17. A conda environment cannot be moved, so the link to
# its JDK comes last.
install_java() {
  local prefix=$KINDLING_CACHE/java-$1 conda java
  [[ ! -x $prefix/home/bin/java ]] || return 0
  if ! conda=$(command -v micromamba || command -v conda); then
    echo "Java $1 comes from conda-forge: install micromamba, or link $prefix/home to a JDK"
    return 1
  fi
  echo "Installing Java $1 in $prefix"
  rm -rf "$prefix"
  "$conda" create "${FROM_CONDA_FORGE[@]}" --prefix "$prefix" "openjdk=$1"
  java=$(realpath "$prefix/bin/java")
  ln -s "${java%/bin/java}" "$prefix/home"
}

# unpack PACKAGE: for one that would start a server if it were installed.
unpack() {
  local folder=$KINDLING_CACHE/$1
  [[ ! -d $folder ]] || return 0
  rm -rf "$folder.draft"
  mkdir -p "$folder.draft"
  local download=(env -C "$folder.draft" apt-get -qq -o APT::Sandbox::User=root download "$1")
  "${download[@]}" || { as_root apt-get -qq update && "${download[@]}"; }
  dpkg-deb --extract "$folder.draft"/*.deb "$folder.draft"
  mv --no-target-directory "$folder.draft" "$folder"
}

install_node_modules() (
  cd "$KINDLING_SOURCE"
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --no-audit --no-fund
)

installed_pyspark() {
  python3 -c 'import importlib.util
spec = importlib.util.find_spec("pyspark")
print(spec.submodule_search_locations[0] if spec else "")'
}

if [[ $* != "" && $* != test && $* != long ]]; then
  echo "Usage: scripts/setup.sh [test | long]" >&2
  exit 2
fi

packages=("${BUILD_PACKAGES[@]}")
have javac || packages+=(openjdk-17-jdk-headless)
[[ $* == "" ]] || packages+=("${TEST_PACKAGES[@]}")
[[ $* != long ]] || packages+=(python3-numpy)
install_packages "${packages[@]}" >&2

if [[ $* == long ]]; then
  for version in 3.3.2 3.4.1 4.0.1; do
    install_spark "$KINDLING_CACHE/spark-$version/pyspark" >&2
  done
  for version in 8 21; do install_java "$version" >&2; done
fi

if [[ $* != "" ]]; then
  install_node_modules >&2
  unpack openssh-server >&2
  unpack prometheus >&2 # for promtool
  install_spark "$KINDLING_TEST_SPARK_3" >&2
  install_spark "$KINDLING_TEST_SPARK_4" >&2
else
  spark=${SPARK_HOME:-$(installed_pyspark)}
  [[ ${SPARK_HOME-} || -d ${spark:-/dev/null}/jars ]] || spark=$KINDLING_TEST_SPARK_4
  install_spark "$spark" >&2
  echo "$spark"
fi
