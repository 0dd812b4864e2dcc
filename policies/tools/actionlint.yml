files: [".github/workflows/*.yml", ".github/workflows/*.yaml"]
detect: [actionlint.yml, actionlint.yaml]
install: go install github.com/rhysd/actionlint/cmd/actionlint@latest
lint:
  # The configuration is in .github, and its `paths` are relative to the directory above.
  run: |
    if [ "${PWD##*/}" = .github ]; then
      cd ..
      for file in {files}; do shift; set -- {files} ".github/$file"; done
    fi
    actionlint -oneline {files}
  format: lines
init: {order: 120}
