file_local: {}
import:
  write_options: [-w, -i]
  findings_exit_status: 2
