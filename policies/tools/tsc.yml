files: ["*.ts", "*.tsx", "*.mts", "*.cts", "tsconfig*.json"]
detect: [tsconfig.json]
config_files: [tsconfig*.json]
install: npm install --save-dev typescript
pipeline_install: test -d node_modules || if [ -f pnpm-lock.yaml ]; then npx --yes pnpm install; elif [ -f yarn.lock ]; then npx --yes yarn install; elif [ -f package.json ]; then npm install; fi
lint:
  # Without --build, tsc does not check the projects that a tsconfig.json refers to.
  run: if grep -q '^[^/]*"references"' tsconfig.json; then tsc --build --pretty false; else tsc --noEmit --pretty false; fi
  format: lines
  commands: ["tsc", "vue-tsc"]
  # tsc cannot resolve the components of these frameworks, which have their own type checkers.
  unless: {package.json: '"(vue|vue-tsc|nuxt|svelte|astro)"\s*:'}
  project: node
  has_build_settings: true
  max_findings_status: 2
  # tsc checks no types after a syntax error or an error in its options.
  incomplete: '(?m)^error TS\d|\.json\(\d+,\d+\): error TS|error TS(100[235]|1109|1110|112[78]|113[16]|116[01]|1434|17008):'
init: {order: 25}
