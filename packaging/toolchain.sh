# shellcheck shell=bash disable=SC2154
# The compilers for the archives and the wheels. They come from conda-forge, with an old glibc to
# link against.

oldest_glibc=2.28

# conda_install FOLDER ARGUMENT...
conda_install() {
  local folder=$1
  shift
  command -v micromamba >/dev/null ||
    fail "the compilers and Pythons come from conda-forge; install micromamba, and put it in PATH"
  rm -rf "$folder"
  micromamba create -q -y -p "$folder" -c conda-forge --override-channels "$@"
}

install_compilers() {
  conda_install "$work/toolchain" gxx_impl_linux-{64,aarch64}=14 \
    sysroot_linux-{64,aarch64}="$oldest_glibc"
  # conda's compilers would write the path of their own libraries into every program.
  sed -i 's/%{!static:-rpath [^}]*}//' "$work"/toolchain/lib/gcc/*/*/specs
}

tool() { echo "$work/toolchain/bin/$1-conda-linux-gnu-$2"; }

# use_toolchain ARCH: sets the variables that `configure` and CMake read, and $prefix, where the
# libraries for ARCH go. Call it only inside a step.
use_toolchain() {
  local arch=$1 protection=-fcf-protection
  [[ $arch == x86_64 ]] || protection=-mbranch-protection=standard
  prefix=$work/$arch/root/usr
  CC=$(tool "$arch" gcc) CXX=$(tool "$arch" g++) AR=$(tool "$arch" ar) RANLIB=$(tool "$arch" ranlib)
  CFLAGS="-O2 -fPIC -ffunction-sections -fdata-sections -fstack-protector-strong $protection"
  CFLAGS+=" -fstack-clash-protection -D_FORTIFY_SOURCE=2 -ffile-prefix-map=$root/="
  CXXFLAGS=$CFLAGS
  LDFLAGS="-pthread -static-libstdc++ -static-libgcc -L$prefix/lib"
  LDFLAGS+=" -Wl,--gc-sections,--as-needed,-O1,-z,relro,-z,now,-z,noexecstack"
  export CC CXX AR RANLIB CFLAGS CXXFLAGS LDFLAGS
  export CCACHE_BASEDIR=$root PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig
  unset CPPFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_RUN_PATH PKG_CONFIG_PATH

  # CMake finds nothing of this machine's. The x86-64 build does not count as a cross build, because
  # it runs the program that writes the man page.
  cmake_options=(-G Ninja -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF
    -DCMAKE_{C,CXX}_FLAGS_RELEASE= -DCMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib
    -DCMAKE_FIND_ROOT_PATH="$work/$arch/root;$("$CC" -print-sysroot)"
    -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}"=ONLY"
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER
    -DCMAKE_PREFIX_PATH="$prefix;$prefix/lib/$arch-linux-gnu/cmake")
  [[ $arch == x86_64 ]] || cmake_options+=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$arch")
}

# check_portable ARCH FILE: refuses a program or module that would not start on the oldest glibc
# with nothing else installed.
check_portable() {
  local headers others newest
  headers=$("$(tool "$1" readelf)" --wide --dynamic --version-info "$2")
  others=$(awk '/\((NEEDED|RPATH|RUNPATH)\)/ &&
    !/\[(lib(c|m|dl|rt|pthread)|ld-linux-(x86-64|aarch64))\.so\.[0-9]\]/ { print $NF }' <<<"$headers")
  [[ -z $others ]] || fail "$2 needs more than glibc; link these statically: ${others//$'\n'/ }"
  newest=$({ grep -oP 'Name: GLIBC_\K\S+' <<<"$headers" && echo "$oldest_glibc"; } |
    sort -V | tail -n 1)
  [[ $newest == "$oldest_glibc" ]] ||
    fail "$2 needs GLIBC_$newest; build all its code against glibc $oldest_glibc"
}
