# reinstall_if_stale reruns install-hook if lines were appended to the shim, lefthook
# has rewritten its hooks, or a file was added to the hooks directory.
reinstall_if_stale() {
	[ -z "$is_copy" ] && [ "$event" != pre-receive ] || return 0
	if [ "$0" -nt "$shim_dir" ] || { [ -d "$shim_dir.kept" ] && [ "$shim_dir" -nt "$shim_dir.kept" ]; }; then
		"$sentinel" install-hook >/dev/null 2>&1 </dev/null
	fi
}

# find_other_hooks sets $backup_hook to the hook that this shim replaced, and $configured_hook
# to the one in core.hooksPath. Either may be empty.
find_other_hooks() {
	backup_hook=$shim_dir.kept/$event configured_hook=
	case $shim_dir in *sentinel/redirect/hooks)
		common=${shim_dir%sentinel/redirect/hooks}
		resolve_hook_dirs ''
		configured_hook=$user_dir/$event
		;;
	*) common=${shim_dir%hooks} ;;
	esac
	# The pre-commit framework is running this copy, and must not be started again.
	if [ -n "$is_copy" ] && is_pre_commit "$backup_hook"; then backup_hook=$backup_hook.legacy; fi
	is_executable "$backup_hook" || backup_hook=
	is_executable "$configured_hook" || configured_hook=
	if [ -n "$backup_hook" ] && [ -n "$configured_hook" ] && is_lefthook "$backup_hook" && is_lefthook "$configured_hook"; then
		configured_hook=
	fi
	# Git LFS cannot install its hook over this shim, and only that hook uploads its objects.
	if [ "$event$backup_hook$configured_hook" = pre-push ] && [ -d "${common}lfs/objects" ] && command -v git-lfs >/dev/null; then
		backup_hook=upload_lfs
	fi
}

is_lefthook() { run_utility grep -qs call_lefthook "$1"; }
upload_lfs() { git lfs pre-push "$@"; }

# run_with_stdin runs a command with git's stdin, or with the copy of it in $input.
run_with_stdin() {
	if [ -n "$input" ]; then printf %s "${input%.}" 2>/dev/null | "$@"; else "$@"; fi
}

run_other_hooks() {
	export SENTINEL_OUTER_HOOK="$event $PWD"
	status=0
	for hook in "$configured_hook" "$backup_hook"; do
		[ -z "$hook" ] || [ $status != 0 ] || run_with_stdin "$hook" "$@" || status=$?
	done
	unset SENTINEL_OUTER_HOOK
	reinstall_if_stale
	[ $status = 0 ] || exit $status
}

main() {
	shim_dir=${0%/*} is_copy='' input=
	# A tool that replaces a hook may still call it under another name.
	[ "${0##*/}" = "$event" ] && [ -z "${shim_dir##*hooks}" ] || is_copy=yes
	case $is_copy:$event:$SENTINEL_OUTER_HOOK in
	"yes:$event:$event $PWD") exit 0 ;;
	*":pre-commit:pre-merge-commit $PWD") turn=never ;; # as git's sample hook does
	esac
	# These events check nothing, so a missing binary must not fail the git command.
	case $event in post-* | prepare-commit-msg) [ "$turn" = never ] || is_executable "$sentinel" || (find_sentinel) 2>/dev/null || turn=never ;; esac
	[ "$turn" = never ] || find_sentinel
	reinstall_if_stale
	find_other_hooks
	! has_no_message_rules || turn=never
	if [ -n "$backup_hook$configured_hook" ]; then
		if [ "$turn" = first ] || { [ -n "$backup_hook" ] && [ -n "$configured_hook" ]; }; then
			input=$(run_utility cat && echo .) || exit 3
		fi
		[ "$turn" != first ] || run_with_stdin "$sentinel" hook "$event" "$@" || exit
		run_other_hooks "$@"
		[ "$turn" = last ] || exit 0
	fi
	[ "$turn" = never ] || exec "$sentinel" hook "$event" "$@"
	exit 0
}

main "$@"
