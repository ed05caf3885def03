# shellcheck shell=bash disable=SC2154
# The manylinux wheels: setup.py's files and metadata, with a module that has its libraries linked in.

# The maintained versions of CPython that conda-forge has. make_wheels picks a list by its name.
# shellcheck disable=SC2034
{
  pythons_x86_64=(3.11 3.12 3.13 3.14 3.15)
  pythons_aarch64=(3.11 3.12 3.13 3.14)
}

make_wheels() {
  local arch=$1 python
  local -n pythons=pythons_$arch
  need_packages python3-setuptools python3-wheel
  # The stub of the options is written by running a module, which only one for x86-64 can do here.
  need_module x86_64 "${pythons_x86_64[0]}"
  step gather_python_files "${pythons_x86_64[0]}"
  need_module "$arch" "${pythons[@]}"
  for python in "${pythons[@]}"; do step pack_wheel "$arch" "$python"; done
}

# need_module ARCH PYTHON...
need_module() {
  local arch=$1 python
  shift
  need_libraries "$arch"
  once install_pybind11
  for python in "$@"; do once install_python "$arch" "$python"; done
  step compile_oncely "$arch" "${@/#/python_}"
}

# Debian's pybind11 is too old for Python 3.13.
install_pybind11() {
  conda_install "$work/pybind11" --no-deps pybind11-global=3.0
  cp "$(conda_field "$work/pybind11" pybind11-global extracted_package_dir)/info/licenses/LICENSE" \
    "$work/pybind11"
}

install_python() {
  local build=cp${2/./} options=()
  # The name of the build keeps out the free-threaded Pythons, which began with 3.13.
  ((${2#3.} >= 13)) || build=cpython
  [[ $1 == x86_64 ]] || options=(--platform "linux-$1" --no-deps)
  conda_install "$work/python/$1-$2" "${options[@]}" "python=$2.*=*_$build"
}

gather_python_files() {
  local folder=$work/python-files
  enter_empty "$folder"
  mkdir eggs files
  (cd "$root" && system_python setup.py egg_info --egg-base "$folder/eggs" \
    build_py --build-lib "$folder/files" dist_info --output-dir "$folder/files")
  cd files || exit
  rm -rf ./*.egg-info
  cp "$work/x86_64/oncely/python_$1.so" oncely/_native.so
  "$work/python/x86_64-$1/bin/python" -B -c "print(__import__('oncely')._options.stub())" \
    >oncely/_options.pyi
  rm oncely/_native.so
}

pack_wheel() {
  local arch=$1 python=$2 tag=cp${2/./} info=oncely-$version.dist-info module exported
  local environment=$work/python/$1-$2
  enter_empty "$work/$arch/wheel"
  cp -r "$work/python-files/files/." .
  module=$PWD/oncely/_native.cpython-${python/./}-$arch-linux-gnu.so
  cp "$work/$arch/oncely/python_$python.so" "$module"
  check_portable "$arch" "$module"
  exported=$("$(tool "$arch" nm)" --dynamic --defined-only --just-symbols "$module")
  [[ $exported == PyInit__native ]] ||
    fail "$module exports more than PyInit__native; see packaging/module-exports.map"

  write_licenses "$arch" "$info/licenses"
  add_license "$info/licenses" pybind11 \
    "$(conda_field "$work/pybind11" pybind11-global version) (conda-forge's pybind11-global)" \
    "$work/pybind11/LICENSE"
  add_license "$info/licenses" python-headers \
    "$(conda_field "$environment" python version) (conda-forge's python)" \
    "$environment/lib/python$python/LICENSE.txt"
  printf '%s\n' "Wheel-Version: 1.0" "Generator: oncely ($version)" "Root-Is-Purelib: false" \
    "Tag: $tag-$tag-manylinux_${oldest_glibc/./_}_$arch" >"$info/WHEEL"
  system_python -m wheel pack --dest-dir "$dist" .
}
