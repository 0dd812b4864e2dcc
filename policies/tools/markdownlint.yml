import:
  programs: [markdownlint, markdownlint-cli2]
  findings_exit_status: 1
