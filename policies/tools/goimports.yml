import:
  write_options: [-w, -i]
