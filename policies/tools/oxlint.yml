import:
  findings_exit_status: 1
