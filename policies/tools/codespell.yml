file_local:
  unless: 'ignore-words\s*=|exclude-file|dictionary'
import:
  write_options: [-w, -i]
  findings_exit_status: 65
