program: cargo-fmt
files: ["*.rs"]
detect: [Cargo.toml]
config_files: [rustfmt.toml, .rustfmt.toml]
install: rustup component add rustfmt
fix: cargo fmt --all
lint:
  # Only cargo knows each crate's edition. The report is reduced to the changed files.
  run: cargo fmt --all -- --check --files-with-diff
  format: files
  commands: ["cargo fmt", "rustfmt"]
  project: cargo
  unformatted: '^(?:\\\\\?\\)?(\S.*\.rs)$'
  unparsable: '^ *--> (.+\.rs):\d+:\d+$'
  missing: "no such command: .fmt|'(cargo-fmt|rustfmt)(.exe)?' is not installed|rustup could not choose a version"
init: {order: 80}
import:
  rewrites_by_default: true
