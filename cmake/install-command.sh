#!/bin/sh
# install-command.sh NAME...: says in one line how to install these rows of packages.txt here.
set -eu

system=
if [ "$(uname)" = Darwin ]; then
  system=macos
elif [ -r /etc/os-release ]; then
  system=$(sed -n -E 's/^ID(_LIKE)?=//p' /etc/os-release | tr "\n\"'" '   ')
fi

case " $system " in
  *' debian '* | *' ubuntu '*) column=2 command='apt-get install' ;;
  *' rhel '* | *' centos '*) column=3 command='(with EPEL and CRB enabled) dnf install' ;;
  *' fedora '*) column=3 command='dnf install' ;;
  *' arch '*) column=4 command='pacman -S' ;;
  *' alpine '*) column=5 command='apk add' ;;
  ' macos ') column=6 command='brew install' ;;
  *) column=2 command="install your system's equivalents of Debian's" ;;
esac

awk -v names=" $* " -v column="$column" -v command="$command" '
  NF && index(names, " " $1 " ") {
    if ($column == "-") unpackaged = unpackaged " " $2
    else packages = packages " " $column
  }
  END {
    if (packages) line = command packages
    if (packages && unpackaged) line = line "; and "
    if (unpackaged) line = line "build from source what Debian calls" unpackaged
    print line
  }' "$(dirname "$0")/packages.txt"
