program: cargo
files: ["*.rs"]
install: install Rust from https://rustup.rs
test:
  command: cargo test
  language: Rust
  test_files: [tests, tests.rs]
  manifests: [Cargo.toml, Cargo.lock]
  download: cargo fetch
  download_error: '^error: failed to (download|get|load source for) '
  detect:
    manifests: [Cargo.toml]
    workspace: true
    # Without the first variable, cargo-llvm-cov installs a rustup component.
    environment: [CARGO_LLVM_COV_SETUP=no, CARGO_TERM_QUIET=false]
    arguments: --workspace
    reporter_arguments: --no-fail-fast
    coverage:
      - program: cargo-llvm-cov
        probe: test -n "$LLVM_COV" || ls "$(rustc --print sysroot)"/lib/rustlib/*/bin/llvm-cov*
        report: lcov.info
        # A report includes every test binary in the target directory, so those of another tree are removed first.
        run: |
          eval "$(cargo llvm-cov show-env --export-prefix 2>/dev/null)"
          cargo llvm-cov clean --workspace
          {command}
          status=$?
          cargo llvm-cov report --package '*' --lcov --output-path "$SENTINEL_REPORTS/lcov.info" >/dev/null 2>&1
          exit $status
    coverage_hint: install cargo-llvm-cov and rustup's llvm-tools
    uncounted_files: [benches, examples, build.rs, xtask]
