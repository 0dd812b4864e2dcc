file_local: {}
import:
  write_options: [-w, -i]
