# shellcheck shell=bash disable=SC2154
# The static libraries that go into the program and the wheels, all from Debian 12.

# Debian's own archives and headers of these link against the old glibc as they are.
prebuilt_libraries=(libssl-dev libsqlite3-dev libhiredis-dev libzookeeper-mt-dev libcsv-dev
  zlib1g-dev libboost1.74-dev libcli11-dev libtomlplusplus-dev nlohmann-json3-dev
  libabsl-dev libabsl20220623) # CMake wants to see the shared Abseil, though it is not linked.
# These have no archive in Debian, or one that needs Kerberos or plug-ins. Each has a function below.
compiled_libraries=(curl postgresql-15 mariadb fmtlib spdlog simdjson prometheus-cpp)

need_libraries() {
  local arch=$1 name
  need_packages "${release_packages[@]}"
  once install_compilers
  once read_debian_lists
  for name in "${prebuilt_libraries[@]}"; do once add_prebuilt "$name" "$arch"; done
  for name in "${compiled_libraries[@]}"; do
    once unpack_source "$name"
    once "compile_$name" "$arch"
  done
}

add_prebuilt() {
  local name=$1 arch=$2 triplet=$2-linux-gnu
  unpack_package "$name" "$arch"
  use_toolchain "$arch"
  mkdir -p "$prefix/lib" files/usr/{include,lib}/"$triplet"
  find files -name '*.so' -delete
  cp -alf files/usr/. "$prefix"
  cp -alf "files/usr/include/$triplet/." "$prefix/include"
  find files -name '*.a' -exec cp -lft "$prefix/lib" {} +
  # Debian's file would ask for the shared library, but the headers work without it.
  [[ $name != libtomlplusplus-dev ]] ||
    echo 'add_library(tomlplusplus::tomlplusplus INTERFACE IMPORTED)
      target_include_directories(tomlplusplus::tomlplusplus INTERFACE '"$prefix/include)" \
      >"$prefix/lib/$triplet/cmake/tomlplusplus/tomlplusplusConfig.cmake"
}

# configure_library ARCH FOLDER OPTION...: enters an empty build folder for a CMake project.
configure_library() {
  local arch=$1 folder=$2
  shift 2
  use_toolchain "$arch"
  enter_empty "$work/$arch/${folder%%/*}"
  cmake "$work/debian/source/$folder" "${cmake_options[@]}" -DCMAKE_{C,CXX}_FLAGS_RELEASE=-DNDEBUG "$@"
}

# The library names the host's certificates itself, so curl gets no path from this machine.
compile_curl() {
  configure_library "$1" curl/files -DHTTP_ONLY=ON -DCURL_USE_OPENSSL=ON -DBUILD_CURL_EXE=OFF \
    -DCURL_USE_{LIBPSL,LIBSSH2}=OFF -DUSE_LIBIDN2=OFF -DCURL_ZLIB=OFF -DPICKY_COMPILER=OFF \
    -DENABLE_IPV6=ON -DENABLE_THREADED_RESOLVER=ON -DCURL_CA_{BUNDLE,PATH}=none \
    -DCURL_CA_FALLBACK=ON -DCURL_DISABLE_{ALTSVC,COOKIES,DOH,HSTS,NTLM}=ON \
    -DHAVE_POLL_FINE=1
  ninja -j "$(nproc)" install
  rm -r "$prefix/lib/cmake/CURL" # CMake's own FindCURL does better with a static curl.
}

# Debian's patches make /var/run/postgresql the folder of the Unix socket, as Red Hat's do.
compile_postgresql-15() {
  local source=$work/debian/source/postgresql-15/files
  use_toolchain "$1"
  enter_empty "$work/$1/postgresql-15"
  "$source/configure" --host="$1-conda-linux-gnu" --with-ssl=openssl --without-{readline,zlib} \
    --sysconfdir=/etc/postgresql-common --with-system-tzdata=/usr/share/zoneinfo \
    CC="ccache $CC" CPPFLAGS="-I$prefix/include" LIBS=-ldl
  make -s -C src/backend generated-headers
  make -s -j "$(nproc)" -C src/port libpgport_shlib.a
  make -s -j "$(nproc)" -C src/common libpgcommon_shlib.a
  make -s -j "$(nproc)" -C src/interfaces/libpq libpq.a
  cp src/interfaces/libpq/libpq.a src/*/libpg{port,common}_shlib.a "$prefix/lib"
  cp "$source"/src/{interfaces/libpq/libpq-fe.h,include/postgres_ext.h} \
    src/include/pg_config{,_ext}.h "$prefix/include"
}

# MySQL 8 logs in with caching_sha2_password, which would otherwise be a plug-in on the host.
compile_mariadb() {
  configure_library "$1" mariadb/files/libmariadb -DWITH_SSL=OPENSSL -DWITH_EXTERNAL_ZLIB=ON \
    -DWITH_{CURL,UNIT_TESTS}=OFF -DMARIADB_UNIX_ADDR=/run/mysqld/mysqld.sock \
    -DCLIENT_PLUGIN_{CACHING_SHA2_PASSWORD,SHA256_PASSWORD,CLIENT_ED25519}=STATIC \
    -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_COMPILE_WARNING_AS_ERROR=OFF
  ninja -j "$(nproc)" mariadbclient
  cp libmariadb/libmariadbclient.a "$prefix/lib/libmariadb.a"
  mkdir -p "$prefix/include/mariadb"
  cp -r "$work"/debian/source/mariadb/files/libmariadb/include/. include/mariadb_version.h \
    "$prefix/include/mariadb"
}

compile_fmtlib() {
  configure_library "$1" fmtlib/files -DFMT_{DOC,TEST}=OFF
  ninja -j "$(nproc)" install
}

compile_spdlog() {
  configure_library "$1" spdlog/files -DSPDLOG_FMT_EXTERNAL=ON -DSPDLOG_BUILD_EXAMPLE=OFF
  ninja -j "$(nproc)" install
}

compile_simdjson() {
  configure_library "$1" simdjson/files
  ninja -j "$(nproc)" install
}

compile_prometheus-cpp() {
  configure_library "$1" prometheus-cpp/files -DENABLE_{PULL,PUSH,COMPRESSION,TESTING}=OFF \
    -DUSE_THIRDPARTY_LIBRARIES=OFF
  ninja -j "$(nproc)" install
}
