# shellcheck shell=bash disable=SC2154
# Gathers the licences and exact versions of what a package bundles.

# add_license FOLDER NAME VERSION FILE: also copies the full texts that Debian's files point to.
add_license() {
  local folder=$1 name=$2 version=$3 file=$4 text
  install -D -m 644 "$file" "$folder/$name.txt"
  echo "$name $version" >>"$folder/versions.txt"
  for text in /usr/share/common-licenses/*; do
    ! grep -qF "$text" "$file" || install -D -m 644 "$text" "$folder/common/${text##*/}"
  done
}

# add_debian_license FOLDER NAME ORIGIN: ORIGIN is ARCH/PACKAGE or source/PACKAGE.
add_debian_license() {
  local origin=$work/debian/$3 package=${3#*/} file
  file=$origin/files/usr/share/doc/$package/copyright
  [[ $3 != source/* ]] || file=$origin/files/debian/copyright
  add_license "$1" "$2" "$(<"$origin/version") (Debian's $package)" "$file"
}

# conda_field ENVIRONMENT PACKAGE FIELD
conda_field() { jq -r ".$3" "$1/conda-meta/$2"-[0-9]*.json; }

# write_licenses ARCH FOLDER: for the library and its clients, which every package holds.
write_licenses() {
  local arch=$1 folder=$2 row
  for row in openssl="$arch"/libssl-dev sqlite="$arch"/libsqlite3-dev zlib="$arch"/zlib1g-dev \
    hiredis="$arch"/libhiredis-dev zookeeper="$arch"/libzookeeper-mt-dev \
    nlohmann-json="$arch"/nlohmann-json3-dev curl=source/curl libpq=source/postgresql-15 \
    libmariadb=source/mariadb fmt=source/fmtlib; do
    add_debian_license "$folder" "${row%=*}" "${row#*=}"
  done
  cp "$work/debian/source/mariadb/files/libmariadb/COPYING.LIB" "$folder/common/LGPL-2.1"
  add_license "$folder" gcc-runtime "$("$(tool "$arch" gcc)" -dumpfullversion) (conda-forge's gcc)" \
    "$work/toolchain/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"
  cp /usr/share/common-licenses/GPL-3 "$folder/common"
  cp "$root/packaging/licenses-readme.txt" "$folder/README"
}

# write_program_licenses ARCH FOLDER
write_program_licenses() {
  local arch=$1 folder=$2 row
  write_licenses "$arch" "$folder"
  for row in libcsv="$arch"/libcsv-dev boost="$arch"/libboost1.74-dev cli11="$arch"/libcli11-dev \
    tomlplusplus="$arch"/libtomlplusplus-dev spdlog=source/spdlog simdjson=source/simdjson \
    prometheus-cpp=source/prometheus-cpp abseil="$arch"/libabsl-dev; do
    add_debian_license "$folder" "${row%=*}" "${row#*=}"
  done
}
