files: ["*.js", "*.cjs", "*.mjs", "*.jsx", "*.ts", "*.cts", "*.mts", "*.tsx", "*.vue", "*.svelte"]
install: npm install
test:
  command: vitest
  language: JavaScript
  test_files: ["*.{test,spec}.*", "*[-_]test.{js,cjs,mjs,ts,cts,mts}", "test{,-*}.{js,cjs,mjs,ts,cts,mts}", test, tests, spec, __tests__, __mocks__, __snapshots__]
  scripts: [vitest, vitest run]
  requires: node_modules/@vitest/coverage-*
  run: vitest run --coverage --coverage.reporter=lcovonly --coverage.reportsDirectory=coverage
  report: coverage/lcov.info
  fail_fast: '--bail[\s=][1-9]|\bbail["'']?\s*:\s*[1-9]'
  settings_files: [package.json, vitest.config.*, vite.config.*]
  detect:
    manifests: [package.json]
    from_test_script: true
    replaced_arguments: 'run|watch|dev|--(run|watch|ui|coverage\S*)|--(reporter|bail)[ =]\S+'
    arguments: run
    reporter_arguments: --reporter=verbose --bail=0
    coverage:
      - probe: node -e 'require.resolve("@vitest/coverage-v8/package.json")'
        report: lcov.info
        arguments: &coverage_arguments >-
          --coverage.enabled --coverage.reporter=lcovonly --coverage.reportsDirectory="$SENTINEL_REPORTS" --coverage.reportOnFailure
          --coverage.thresholds.lines=0 --coverage.thresholds.functions=0 --coverage.thresholds.branches=0 --coverage.thresholds.statements=0
      - probe: node -e 'require.resolve("@vitest/coverage-istanbul/package.json")'
        report: lcov.info
        arguments: *coverage_arguments
        run: '{command} --coverage.provider=istanbul'
    coverage_hint: install @vitest/coverage-v8
    uncounted_files:
      - "*.{config,conf,setup,stories,bench}.*"
      - "*.d.{ts,cts,mts}"
      - ".*"
      - "{Gruntfile,gulpfile}.*"
      - "/{bench,benchmark,benchmarks,build,demo,dist,doc,docs,example,examples,playground,scripts}"
