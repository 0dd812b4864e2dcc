files: ["*.js", "*.jsx", "*.mjs", "*.cjs", "*.ts", "*.tsx", "*.vue"]
detect: [biome.json*]
fix: biome check --write --no-errors-on-unmatched {files}
init:
  order: 40
  run: biome check --no-errors-on-unmatched {files}
import:
  findings_exit_status: 1
