files: ["*.js", "*.jsx", "*.mjs", "*.cjs", "*.ts", "*.tsx", "*.mts", "*.cts", "*.vue", "*.svelte", "*.astro", "*.css", "*.scss", "*.less", "*.html", "*.json", "*.jsonc", "*.json5", "*.md", "*.mdx", "*.yml", "*.yaml", "*.graphql"]
detect: [.prettierrc*, prettier.config.*, "package.json#prettier"]
config_files: [.prettierignore]
install: npm install --save-dev prettier
pipeline_install: test -d node_modules || if [ -f pnpm-lock.yaml ]; then npx --yes pnpm install; elif [ -f yarn.lock ]; then npx --yes yarn install; elif [ -f package.json ]; then npm install; fi
fix: prettier --write --ignore-unknown {files}
lint:
  run: prettier --list-different --ignore-unknown {files}
  format: files
  exclude: [pnpm-lock.yaml, package-lock.json]
  unformatted: '^(.+)$'
  unparsable: '^\[error\] (.+?): '
init: {order: 30}
file_local:
  unless: 'plugin[s-]|--plugin|prettier-config|"prettier":\s*"[^\d^~]|^\s*["'']'
import:
  write_options: [-w, -i]
