import:
  programs: [make, just, task, cargo, sh, bash]
  named_by_argument: true
