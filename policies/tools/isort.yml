import:
  rewrites_by_default: true
