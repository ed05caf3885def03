# shellcheck shell=bash disable=SC2154
# Fetches Debian's packages and sources for both architectures. apt keeps its state in the work
# folder, so this needs no root and changes nothing on the machine.

debian_arch() { if [[ $1 == x86_64 ]]; then echo amd64; else echo arm64; fi; }

private_apt() {
  local program=$1 state=$work/apt
  shift
  "$program" -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/dev/null \
    -o Dir::State="$state" -o Dir::State::status=/dev/null -o Dir::Cache="$state" \
    -o Dir::Cache::pkgcache=pkgcache.bin -o APT::Sandbox::User="$(id -un)" \
    -o Acquire::Retries=3 -o Acquire::Languages=none \
    -o APT::Architectures::=amd64 -o APT::Architectures::=arm64 "$@"
}

# Reads the lists of the Debian servers that this machine already uses.
read_debian_lists() {
  local keys=/usr/share/keyrings/debian-archive-keyring.gpg
  mkdir -p "$work/apt/lists/partial"
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' 'Label: Debian' 'Component: main' \
    >"$work/apt/suites"
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' 'Label: Debian-Security' \
    'Component: main' >>"$work/apt/suites"
  [[ -s $work/apt/suites ]] || fail "apt knows none of Debian's servers; as root, run: apt-get update"
  sort -u "$work/apt/suites" | sed "s|.*|deb [signed-by=$keys] &\ndeb-src [signed-by=$keys] &|" \
    >"$work/apt/sources.list"
  private_apt apt-get update -qq --error-on=any
}

# download_newest download|source NAME: a server can list a version that it does not hold, so this
# takes the newest one that arrives.
download_newest() {
  local verb=$1 name=$2 list=Packages version
  [[ $verb == download ]] || list=Sources
  for version in $(private_apt apt-cache madison "$name" |
    awk -F ' *[|] *' "/ $list\$/ && !seen[\$2]++ { print \$2 }" | sort -rV); do
    private_apt apt-get "$verb" -qq --only-source "$name=$version" && echo "$version" >version &&
      return
    warn "$name $version could not be fetched, so an older version is tried"
  done
  fail "no version of Debian's $name could be fetched; check the network and apt's sources"
}

# unpack_package NAME ARCH: leaves the files in $work/debian/ARCH/NAME/files.
unpack_package() {
  local name
  name=$1:$(debian_arch "$2")
  # apt lists a package that suits every architecture only under this machine's.
  [[ $(private_apt apt-cache madison "$name") == *Packages* ]] || name=$1
  enter_empty "$work/debian/$2/$1"
  download_newest download "$name"
  dpkg-deb --extract ./*.deb files
}

# unpack_source NAME: leaves the source, with Debian's patches, in $work/debian/source/NAME/files.
unpack_source() {
  enter_empty "$work/debian/source/$1"
  download_newest source "$1"
  mv ./*/ files
}
