files: ["*.rb"]
detect: [.rubocop.yml]
fix: rubocop --autocorrect --force-exclusion {files}
init:
  order: 90
  run: rubocop --force-exclusion {files}
import:
  findings_exit_status: 1
