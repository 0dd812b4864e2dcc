# Git runs these scripts on every commit, so their common code paths start no process.

# run_utility runs a POSIX utility, which may be missing from a GUI client's PATH.
run_utility() { PATH=$PATH:/usr/bin:/bin "$@"; }

# is_executable rejects an empty file, which would run as a script that always succeeds.
is_executable() { [ -f "$1" ] && [ -x "$1" ] && [ -s "$1" ]; }

# is_pre_commit recognises the script of the pre-commit framework and of prek.
is_pre_commit() { run_utility grep -qs hook-impl "$1"; }

# has_no_message_rules succeeds in commit-msg if the preceding hook found no rule for commit messages.
has_no_message_rules() { [ "$event" = commit-msg ] && [ -e "${common}sentinel/no-message-rules" ]; }

find_sentinel() {
	is_executable "$sentinel" && return
	binary=$(command -v sentinel)
	case $binary in /*) is_executable "$binary" && sentinel=$binary && return ;; esac
	printf '%s\n' "sentinel: cannot check this change, because $sentinel is gone and no sentinel is on PATH" \
		'Next: install Sentinel again, then run: sentinel install-hook' >&2
	exit 3
}

# resolve_hook_dirs sets $active_dir to the directory whose hooks git runs, and $user_dir
# to the one that it would use without Sentinel. It queries git only if a configuration
# file is newer than the cache file, or if $1 is not empty.
resolve_hook_dirs() {
	active_dir=${common}hooks user_dir=${common}hooks cache_file=${common}sentinel/hooks.memo query=$1
	for file in "${common}config" /etc/gitconfig "${GIT_CONFIG_GLOBAL:-$HOME/.gitconfig}" \
		"${XDG_CONFIG_HOME:-$HOME/.config}/git/config"; do
		[ ! -e "$file" ] || [ "$cache_file" -nt "$file" ] || query=changed
	done
	if [ -n "$GIT_CONFIG_PARAMETERS$GIT_CONFIG_COUNT" ] || [ -e "${GIT_DIR:-.git}/config.worktree" ]; then
		query=once
	fi
	if [ -z "$query" ]; then
		read_paths <"$cache_file"
		[ "$path" != . ] || return 0
		active_dir=${common}hooks user_dir=${common}hooks # the cache file is corrupt
	fi
	paths=$(git config --type=path --get-all core.hooksPath && echo .)
	[ $? -le 1 ] || exit 3
	paths=${paths%.}
	read_paths <<-EOF
		$paths.
	EOF
	[ "$query" = once ] || { printf '%s.\n' "$paths" >"$cache_file.$$" && run_utility mv -f "$cache_file.$$" "$cache_file"; } 2>/dev/null
}

# read_paths reads each value of core.hooksPath, then one terminator line.
read_paths() {
	IFS= read -r path
	while IFS= read -r next; do
		case $path in
		*sentinel/redirect/hooks) active_dir=$path ;;
		*) active_dir=$path user_dir=$path ;;
		esac
		path=$next
	done
}
