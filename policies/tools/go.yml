import:
  named_by_argument: true
  replaced_by:
    check: coverage
    subcommand: test
