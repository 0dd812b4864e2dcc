files: ["*.js", "*.jsx", "*.mjs", "*.cjs", "*.ts", "*.tsx", "*.mts", "*.cts", "*.vue", "*.svelte", "*.astro"]
detect: [eslint.config.*, .eslintrc*]
config_files: [.eslintignore]
lint: {builtin: true}
init: {order: 20}
import:
  findings_exit_status: 1
  replaced_by: {check: lint, requires_file: eslint.config.*, options: [--fix, --cache, --cache-location, --color, --no-color, --no-warn-ignored, --no-error-on-unmatched-pattern, --]}
