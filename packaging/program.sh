# shellcheck shell=bash disable=SC2154
# Builds the program with its libraries linked in, and makes the archive.

# compile_oncely ARCH TARGET...: the program and the wheels' modules share one build folder.
compile_oncely() {
  local arch=$1 folder=$work/$1/oncely
  shift
  use_toolchain "$arch"
  # CMake takes Abseil's archives for shared libraries, and would add their folder as an RPATH.
  # The last option lists what the clients' archives need, which their CMake targets do not say.
  cmake -S "$root" -B "$folder" "${cmake_options[@]}" -DCMAKE_CXX_FLAGS="$CXXFLAGS" \
    -DCMAKE_{EXE,MODULE}_LINKER_FLAGS="$LDFLAGS -s" \
    -DCMAKE_PROJECT_oncely_INCLUDE="$root/packaging/modules.cmake" \
    -DONCELY_LOAD_CLIENTS=OFF -DONCELY_FIND_HOST_CERTIFICATES=ON -DCMAKE_SKIP_RPATH=ON \
    -DONCELY_WITH_{ETCD,SERVICE_CLIENT,KUBERNETES,REDIS,POSTGRESQL,ZOOKEEPER,MYSQL,SERVER}=ON \
    -DCMAKE_CXX_STANDARD_LIBRARIES="-lpgcommon_shlib -lpgport_shlib -lssl -lcrypto -lz -ldl -lrt"
  ninja -C "$folder" -j "$(nproc)" "$@"
}

need_program() {
  need_libraries "$1"
  step compile_oncely "$1" oncely_cli
  check_portable "$1" "$work/$1/oncely/bin/oncely"
}

make_archive() {
  need_libraries x86_64
  step compile_oncely x86_64 oncely_manual
  need_program "$1"
  step pack_archive "$1"
}

pack_archive() {
  local arch=$1 name=oncely-$version-linux-$1
  enter_empty "$work/$arch/archive"
  cmake --install "$work/x86_64/oncely/apps/manual" --prefix "$PWD/$name"
  install -D "$work/$arch/oncely/bin/oncely" "$name/bin/oncely"
  write_program_licenses "$arch" "$name/share/doc/oncely/licenses"
  reproducible_tar "$name" | gzip -9n >archive
  mv archive "$dist/$name.tar.gz"
}
