files: ["*.py", "*.pyi"]
detect: [mypy.ini, .mypy.ini, "pyproject.toml#tool.mypy", "setup.cfg#mypy"]
install: pip install mypy
lint:
  # mypy applies `files` and `exclude` only if it gets no file names. If the configuration has no target, it checks src, or else everything.
  run: |
    options='--no-pretty --no-color-output --hide-error-context --cache-dir=.mypy_cache'
    output=$(mypy $options 2>&1)
    status=$?
    case $output in *'Missing target module'*) ;; *) printf '%s\n' "$output"; exit $status ;; esac
    if [ -d src ]; then mypy $options src; else mypy $options .; fi
  format: lines
  max_findings_status: 2
  incomplete: errors prevented further checking
  cache_directories: [.mypy_cache]
  truncates_mod_times: true
init: {order: 55}
