# shellcheck shell=bash

# Installs Debian packages unless the program or file named first is there.
from_debian() {
  local sudo=()
  if [[ -e $1 && $1 == /* ]] || type -P "$1" >/dev/null; then return; fi
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${@:2}" >/dev/null
}
