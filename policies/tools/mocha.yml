files: ["*.js", "*.cjs", "*.mjs", "*.jsx", "*.ts", "*.cts", "*.mts", "*.tsx", "*.vue", "*.svelte"]
install: npm install
test:
  command: mocha
  language: JavaScript
  test_files: ["*.{test,spec}.*", "*[-_]test.{js,cjs,mjs,ts,cts,mts}", "test{,-*}.{js,cjs,mjs,ts,cts,mts}", test, tests, spec, __tests__, __mocks__, __snapshots__]
  scripts: [mocha, c8 mocha]
  requires: c8
  run: c8 --reporter=lcovonly --reports-dir=coverage mocha
  report: coverage/lcov.info
  fail_fast: '--bail($|[\s"'']|=t)|\bbail["'']?\s*:\s*true|\bmocha\b[^"\n;&|]* -b\b'
  settings_files: [package.json, .mocharc.*]
  detect:
    manifests: [package.json]
    from_test_script: true
    replaced_arguments: '--(watch|bail)|-[bw]|(--reporter|-R)[ =]\S+'
    reporter_arguments: --reporter=tap --no-bail
    coverage:
      # --all would count a file of TypeScript types as untested.
      - program: c8
        report: lcov.info
        run: >-
          c8 {options} $(test -f tsconfig.json || echo --all) --check-coverage=false --reporter=lcovonly
          --reports-dir="$SENTINEL_REPORTS" --temp-directory="$SENTINEL_REPORTS/v8" {command}
      - program: nyc
        report: lcov.info
        run: >-
          nyc {options} $(test -f tsconfig.json || echo --all) --check-coverage=false --reporter=lcovonly
          --report-dir="$SENTINEL_REPORTS" {command}
    coverage_hint: install c8
    uncounted_files:
      - "*.{config,conf,setup,stories,bench}.*"
      - "*.d.{ts,cts,mts}"
      - ".*"
      - "{Gruntfile,gulpfile}.*"
      - "/{bench,benchmark,benchmarks,build,demo,dist,doc,docs,example,examples,playground,scripts}"
