# shellcheck shell=bash disable=SC2154
# Runs the steps of a release, each with a log of its own. scripts/package sets $root, $work, $dist
# and $version for all the files in this folder.

# A step's output goes to its log, so what the user must see goes to this copy of standard error.
exec 7>&2
warn() { say "$@" 2>&7; }
fail() { warn "$@" && exit 1; }

enter_empty() { rm -rf "$1" && mkdir -p "$1" && cd "$1" || exit; }

reproducible_tar() {
  tar -c --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" "$@"
}

log_name() { tr ' ' - <<<"$*"; }

# step FUNCTION [ARGUMENT]...: runs it in a shell of its own, and shows its log only if it fails.
# Never call this in a condition or before && or ||, where bash would ignore the step's errors.
step() {
  local log status
  log=$work/logs/$(log_name "$@").log
  warn "$*"
  set +e
  (set -e; "$@") >"$log" 2>&1 </dev/null
  status=$?
  set -e
  ((status != 0)) || return 0
  tail -n 30 "$log" | cut -c -300 >&7
  fail "that step failed; its whole log is $log"
}

# once FUNCTION [ARGUMENT]...: a step that is skipped if it has succeeded with the same text.
once() {
  local record
  record=$work/done/$(log_name "$@")
  [[ $(cat "$record" 2>/dev/null) != "$(declare -f "$1")" ]] || return 0
  rm -f "$record"
  step "$@"
  declare -f "$1" >"$record"
}
