is_shim() { [ -x "$1" ] && { read -r _ && read -r line; } <"$1" && [ "$line" = "$marker" ]; }

# Git 2.54 and newer run this before the hook file. It starts Sentinel only if another
# tool has replaced that file, so that Sentinel runs exactly once.
has_no_message_rules && exit 0
resolve_hook_dirs ''
is_shim "$active_dir/$event" && exit 0
resolve_hook_dirs uncached # the clone may have moved
is_shim "$active_dir/$event" && exit 0
is_shim "$active_dir/$event.legacy" && [ -x "$active_dir/$event" ] && is_pre_commit "$active_dir/$event" && exit 0
find_sentinel
exec "$sentinel" hook "$event" "$@"
