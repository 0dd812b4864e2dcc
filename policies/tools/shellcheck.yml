files: ["*.sh", "*.bash"]
detect: [.shellcheckrc, shellcheckrc]
install: apt-get install -y shellcheck
pipeline_install: command -v shellcheck || { apt-get update && apt-get install -y shellcheck; }
lint:
  # SC1091 reports a sourced file that is not among the arguments, which depends on what else has changed.
  run: shellcheck --format=gcc --exclude=SC1091 {files}
  format: lines
  warnings_block: true
init: {order: 100}
file_local:
  unless: 'external-sources|shellcheck.* -\w*x'
