#!/usr/bin/env bash
# The first step of action.yml. It downloads the program "action" from a release,
# or builds it where there is none, and sets the output "program" to its path.
set -euo pipefail

fail() {
  echo "tutti: $*" >&2
  exit 1
}

archive_name() {
  local system machine
  system=$(uname -s | tr '[:upper:]' '[:lower:]')
  case $(uname -m) in
    x86_64 | amd64) machine=amd64 ;;
    aarch64 | arm64) machine=arm64 ;;
    *) machine=$(uname -m) ;;
  esac
  echo "tutti_${system}_${machine}.tar.gz"
}

download() {
  curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 --max-time 300 --output "$dir/$1" --url "$release/$1"
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

# published_checksum prints nothing if there is no release for this machine.
published_checksum() {
  if [[ $release ]] && download checksums.txt; then
    awk -v name="$archive" '$2 == name { print $1 }' "$dir/checksums.txt"
  fi
}

unpack_release() {
  local want=$1 got
  [[ $release ]] || fail "there is a checksum but no release: use the action at a version's tag, or set the input \"release\""
  download "$archive" || fail "cannot download $release/$archive"
  got=$(sha256 "$dir/$archive")
  [[ $got == "$want" ]] || fail "the SHA-256 of $release/$archive is $got, and should be $want"
  tar -xzf "$dir/$archive" -C "$dir" action
  echo "Installed $release/$archive"
}

build_source() {
  command -v go >/dev/null || fail "there is no release for $archive, and no Go to build one: install Go in an earlier step, or set the input \"release\""
  echo "There is no release to download, so tutti is built from its source."
  # The job's own Go settings may be for another project or machine.
  GOOS='' GOARCH='' GOWORK=off go -C "$(dirname "$0")/.." build -buildvcs=false -o "$dir/action" ./cmd/action
}

release=${TUTTI_RELEASE:-}
if [[ -z $release && ${TUTTI_ACTION_REF:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
  release=$GITHUB_SERVER_URL/$TUTTI_ACTION_REPOSITORY/releases/download/$TUTTI_ACTION_REF
fi
release=${release%/}
archive=$(archive_name)
dir=$(mktemp -d "${RUNNER_TEMP:-${TMPDIR:-/tmp}}/tutti-action.XXXXXX")

checksum=${TUTTI_CHECKSUM:-$(published_checksum)}
if [[ $checksum ]]; then
  unpack_release "$(tr '[:upper:]' '[:lower:]' <<<"${checksum#sha256:}")"
else
  build_source
fi
echo "program=$dir/action" >>"$GITHUB_OUTPUT"
