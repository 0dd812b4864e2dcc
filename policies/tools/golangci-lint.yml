files: ["*.go"]
detect: [.golangci.*]
install: sentinel doctor --fix
pipeline_install: test -z "$(git ls-files '*go.mod')" || go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@{golangci_lint_version}
lint: {builtin: true}
init: {order: 10}
import:
  replaced_by:
    check: lint
    subcommand: run
    options: [--fix, --timeout, --color, --verbose, -v, --new, -n, --new-from-rev, --new-from-merge-base, --allow-parallel-runners]
