files: ["*.yml", "*.yaml"]
detect: [.yamllint, .yamllint.yml, .yamllint.yaml]
install: pip install yamllint
lint:
  run: yamllint --format parsable {files}
  format: lines
  exclude: [pnpm-lock.yaml]
init: {order: 110}
file_local:
  unless: 'from-file|extends:.*[./]'
