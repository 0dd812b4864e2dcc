file_local: {}
import:
  rewrites_by_default: true
