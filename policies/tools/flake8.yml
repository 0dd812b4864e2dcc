files: ["*.py"]
detect: [.flake8, "setup.cfg#flake8", "tox.ini#flake8"]
install: pip install flake8
lint:
  # flake8 skips an excluded directory only while it searches, so the files are passed as a filter.
  run: flake8 --format=default --filename="$(printf './%s\n' {files} | sed 's/[^a-zA-Z0-9_./-]/*/g' | paste -sd, -)" .
  format: lines
init: {order: 70}
