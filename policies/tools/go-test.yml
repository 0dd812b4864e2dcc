program: go
test:
  command: go test
  language: Go
  unit: package
  test_files: ["*_test.go", testdata]
  fail_fast: '\s--?failfast\b'
  manifests: [go.mod]
  download: go mod download
  download_error: "^(go: |verifying |\\S+\\.go:\\d+:\\d+: |\\t(fatal: |imports |\\S+@v\\d)).*\
    (dial tcp|module lookup disabled|toolchain not available|TLS handshake|terminal prompts disabled)\
    |^(\\t?\\S.*)?@v\\d\\S*: (reading|Get|read|verifying module:|invalid version:|unrecognized import path) "
