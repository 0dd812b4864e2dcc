files: ["*.py", "*.pyi"]
detect: [ruff.toml, .ruff.toml, "pyproject.toml#tool.ruff"]
install: pip install ruff
fix: ruff check --no-cache --fix --exit-zero --force-exclude {files}
lint:
  run: ruff check --no-cache --no-fix --no-fix-only --output-format=concise --force-exclude {files}
  format: lines
  commands: ["ruff check"]
  fixable: '\[\*\]'
init: {order: 50}
# `ruff check` is not file-local: it classifies imports by the directories that exist.
file_local:
  subcommand: format
  unless: '\bextend\s*='
import:
  named_by_argument: true
  findings_exit_status: 1
