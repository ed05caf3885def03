# shellcheck shell=bash disable=SC2154
# The image: the program, Debian's glibc, certificates and time zones, and the configuration in
# deploy/image.json.

largest_image=40000000

make_image() {
  need_packages umoci skopeo
  need_program "$1"
  once unpack_package libc6 "$1"
  once unpack_package ca-certificates "$1"
  once unpack_package tzdata "$1"
  step gather_image_files "$1"
  step pack_image "$1"
}

gather_image_files() {
  local arch=$1 triplet=$1-linux-gnu licenses=$work/$1/image/usr/local/share/doc/oncely/licenses
  enter_empty "$work/$arch/image"
  install -D "$work/$arch/oncely/bin/oncely" usr/local/bin/oncely
  write_program_licenses "$arch" "$licenses"
  add_debian_license "$licenses" glibc "$arch/libc6"
  add_debian_license "$licenses" ca-certificates "$arch/ca-certificates"
  add_debian_license "$licenses" tzdata "$arch/tzdata"
  mkdir -p usr/share
  cp -a "$work/debian/$arch/tzdata/files/usr/share/zoneinfo" usr/share
  rm -rf usr/share/zoneinfo/{posix,right,localtime}

  # `oncely audit` reads UTF-16 through iconv. This glibc looks up names without further files.
  (cd "$work/debian/$arch/libc6/files" && cp -a --parents -t "$work/$arch/image" \
    lib*/ld-linux-* "lib/$triplet"/{ld-linux-*,lib{c,m,dl,rt,pthread}.so.?} \
    "usr/lib/$triplet"/gconv/{gconv-modules,UTF-16.so,UTF-32.so})
  find . -type d -exec chmod 755 {} +

  mkdir -p etc/ssl/certs usr/lib/ssl
  mkdir -m 1777 tmp
  awk 1 "$work/debian/$arch"/ca-certificates/files/usr/share/ca-certificates/mozilla/*.crt \
    >etc/ssl/certs/ca-certificates.crt
  ln -s /etc/ssl/certs/ca-certificates.crt usr/lib/ssl/cert.pem
  printf '%s\n' root:x:0:0::/:/nonexistent nobody:x:65534:65534::/nonexistent:/nonexistent >etc/passwd
  printf '%s\n' root:x:0: nogroup:x:65534: >etc/group
  printf '%s\n' "passwd: files" "group: files" "hosts: files dns" >etc/nsswitch.conf
}

pack_image() {
  local arch=$1 image=layout:$version created size settings
  created=$(date -u -d "@$SOURCE_DATE_EPOCH" +%FT%TZ)
  enter_empty "$work/$arch/image-layout"
  jq -r -f "$root/packaging/image-settings.jq" "$root/deploy/image.json" >settings
  mapfile -t settings <settings
  reproducible_tar -C "$work/$arch/image" . >layer.tar
  umoci init --layout layout
  umoci new --image "$image"
  umoci raw add-layer --image "$image" --history.created "$created" layer.tar
  umoci config --image "$image" --no-history --created "$created" --os linux \
    --architecture "$(debian_arch "$arch")" "${settings[@]}" \
    --config.label "org.opencontainers.image.version=$version"
  umoci gc --layout layout
  # Older versions of Docker load only their own format.
  skopeo copy --tmpdir "$PWD" "oci:$image" "docker-archive:image.tar:oncely:$version"
  size=$(stat -c %s image.tar)
  ((size <= largest_image)) ||
    fail "the image has $size bytes, and may have $largest_image; see what grew in $work/$arch/image"
  mv image.tar "$dist/oncely-$version-image-$arch.tar"
  reproducible_tar --mode=a+rX -C layout . >"$dist/oncely-$version-oci-$arch.tar"
}
