program: cargo-clippy
files: ["*.rs", "Cargo.toml"]
detect: [Cargo.toml]
config_files: [clippy.toml, .clippy.toml, "Cargo.toml#lints.clippy", "Cargo.toml#workspace.lints.clippy"]
install: rustup component add clippy
lint:
  # With --cap-lints, a denied lint in one crate does not stop cargo before the crates that depend on it.
  run: cargo clippy --quiet --workspace --all-targets --keep-going --message-format=short -- --cap-lints warn
  format: lines
  commands: ["cargo clippy", "cargo-clippy"]
  project: cargo
  warnings_block: true
  max_findings_status: 101
  # No other target depends on a test, an example or a benchmark, and a benchmark often needs a nightly compiler.
  incomplete: 'could not compile `[^`]+`( \((lib|build script|bin "[^"]+")\)| due to)|failed to run custom build'
  missing: "no such command: .clippy|'cargo-clippy(.exe)?' is not installed|rustup could not choose a version"
init: {order: 75}
