files: ["*.py", "*.pyi"]
detect: ["pyproject.toml#tool.black"]
install: pip install black
# black applies `exclude` and `extend-exclude` only while it searches, so the files are passed as a filter.
fix: black --include "^/($(printf '%s\n' {files} | sed 's/^\.\///; s/[][().*+?^$|{}\\]/\\&/g' | paste -sd'|' -))\$" .
lint:
  run: black --check --include "^/($(printf '%s\n' {files} | sed 's/^\.\///; s/[][().*+?^$|{}\\]/\\&/g' | paste -sd'|' -))\$" .
  format: files
  unformatted: '^would reformat (.+)$'
  unparsable: '^error: cannot (?:format|parse):? (.+?):'
init: {order: 60}
file_local: {}
import:
  rewrites_by_default: true
