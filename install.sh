#!/bin/sh
# Installs Sentinel and the golangci-lint that it pins, without root.
#
#   sh install.sh            builds the checkout that holds this script
#   sh install.sh GIT-URL    builds a clone of that repository
#   sh install.sh ARCHIVE    unpacks a release, which the SHA256SUMS beside it must match
#
# They are installed in $PREFIX/bin and $PREFIX/libexec/sentinel. PREFIX defaults to ~/.local.
set -eu

exit_with_error() {
	printf 'install.sh: %s\n' "$1" >&2
	exit "${2:-1}"
}

case $#:${1:-} in
0: | 1:[!-]*) ;;
*) exit_with_error 'usage: [PREFIX=DIR] sh install.sh [GIT-URL | ARCHIVE]' 2 ;;
esac

prefix=${PREFIX:-${HOME:?set HOME or PREFIX}/.local}
case $prefix in
/*) ;;
\~ | \~/*) prefix=$HOME${prefix#\~} ;;
*) prefix=$PWD/$prefix ;;
esac
bin=${prefix%/}/bin
libexec=${prefix%/}/libexec/sentinel
if ! mkdir -p "$bin" "$libexec" || [ ! -w "$bin" ] || [ ! -w "$libexec" ]; then
	exit_with_error "cannot write to $prefix. Choose another directory with: PREFIX=DIR sh install.sh"
fi

# Each program is installed by an atomic rename, since a hook may be running the old one.
staging=$(mktemp -d "$libexec/tmp.XXXXXX")
trap 'rm -rf "$staging"' EXIT
trap 'exit 130' HUP INT TERM

export CGO_ENABLED=0 GOOS='' GOARCH='' GOWORK=off
case $(uname) in
MINGW* | MSYS* | CYGWIN*) exe=.exe ;;
*) exe= ;;
esac

build_sentinel() {
	command -v go >/dev/null || exit_with_error 'Go is not on PATH. Install it from https://go.dev/dl and run this again.'
	[ -f "$1/cmd/sentinel/main.go" ] ||
		exit_with_error 'this is not a copy of Sentinel. Run the script in a clone, or give it a git URL or an archive.'
	echo 'Building Sentinel.'
	go build -C "$1" -buildvcs=false -o "$staging/sentinel$exe" ./cmd/sentinel
	pinned_version=$(sed -n 's/.*GolangciLint = "\(.*\)".*/\1/p' "$1/internal/version/version.go")
}

# unpack_archive verifies and extracts a private copy of the archive $1, which cannot change between the two steps.
unpack_archive() {
	checksum_file=$(dirname -- "$1")/SHA256SUMS name=$(basename -- "$1")
	cp -- "$1" "$staging/archive" || exit_with_error "cannot read $1."
	[ -f "$checksum_file" ] || exit_with_error "$checksum_file is missing. Download it too, into the archive's directory."
	expected_hash=$(tr -d '\r' <"$checksum_file" | NAME=$name awk '$2 == ENVIRON["NAME"] || $2 == "*" ENVIRON["NAME"] { print tolower($1) }')
	[ -n "$expected_hash" ] || exit_with_error "$checksum_file does not list $name."
	if command -v sha256sum >/dev/null; then
		actual_hash=$(sha256sum <"$staging/archive")
	else
		actual_hash=$(shasum -a 256 <"$staging/archive")
	fi
	[ "${actual_hash%% *}" = "$expected_hash" ] ||
		exit_with_error "$name does not match its checksum, so nothing was installed. Download it again."
	tar -xzf - -C "$staging" <"$staging/archive"
	"$staging/sentinel$exe" --version >/dev/null 2>&1 || exit_with_error "$name is not for this machine, which is $(uname -sm)."
	pinned_version=$(cat "$staging/golangci-lint.version")
}

case ${1:-} in
'') build_sentinel "$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)" ;;
*.tar.gz) unpack_archive "$1" ;;
*)
	git clone --quiet -- "$1" "$staging/source" || exit_with_error 'cannot clone that repository.'
	build_sentinel "$staging/source"
	;;
esac

module=github.com/golangci/golangci-lint/v2
is_pinned() { go version -m "$1" 2>/dev/null | grep -Eq "mod[[:space:]]+${module}[[:space:]]+${pinned_version}[[:space:]]"; }
if ! command -v go >/dev/null; then
	echo 'Go is not on PATH, so golangci-lint is left out. Go repositories need both: install Go, then run sentinel doctor --fix.'
elif ! is_pinned "$libexec/golangci-lint$exe"; then
	if existing_linter=$(command -v golangci-lint) && is_pinned "$existing_linter"; then
		cp "$existing_linter" "$staging/golangci-lint$exe"
	else
		echo "Building golangci-lint $pinned_version, which takes a few minutes."
		GOBIN=$staging go install "$module/cmd/golangci-lint@$pinned_version" ||
			echo 'It could not be built, and is left out. Go repositories need it: run sentinel doctor --fix in one.' >&2
	fi
	[ ! -f "$staging/golangci-lint$exe" ] || mv -f "$staging/golangci-lint$exe" "$libexec/"
fi
mv -f "$staging/sentinel$exe" "$bin/"

printf 'Installed %s\n' "$bin/sentinel$exe"
case :$PATH: in
*:"$bin":* | *:"$bin/":*) ;;
*) printf '%s\n' "$bin is not on PATH. Add this line to your shell's profile:" "  export PATH=\"$bin:\$PATH\"" ;;
esac
echo 'Next, in a repository: sentinel install-hook'
