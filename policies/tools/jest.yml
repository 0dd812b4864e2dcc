files: ["*.js", "*.cjs", "*.mjs", "*.jsx", "*.ts", "*.cts", "*.mts", "*.tsx", "*.vue", "*.svelte"]
install: npm install
test:
  command: jest
  language: JavaScript
  test_files: ["*.{test,spec}.*", "*[-_]test.{js,cjs,mjs,ts,cts,mts}", "test{,-*}.{js,cjs,mjs,ts,cts,mts}", test, tests, spec, __tests__, __mocks__, __snapshots__]
  scripts: [jest]
  requires: jest
  run: jest --coverage --coverageReporters=lcovonly --coverageDirectory=coverage
  report: coverage/lcov.info
  fail_fast: '--bail($|[\s"'']|=[t1-9])|\bbail["'']?\s*:\s*(true|[1-9])|\bjest\b[^"\n;&|]* -b\b'
  settings_files: [package.json, jest.config.*]
  detect:
    manifests: [package.json]
    from_test_script: true
    replaced_arguments: '--(coverage|collectCoverage|watch|watchAll|verbose|bail|onlyChanged)(=\S+)?|-[bo]|--(reporters|coverageReporters|coverageDirectory)[ =]\S+'
    reporter_arguments: --reporters=default --bail=0 --ci --verbose
    coverage:
      - report: lcov.info
        arguments: >-
          --coverage --coverageReporters=lcovonly --coverageDirectory="$SENTINEL_REPORTS" --coverageThreshold='{}'
          $(grep -qs collectCoverageFrom package.json jest.config.* || echo '--collectCoverageFrom=**/*.{js,jsx,ts,tsx}')
    uncounted_files:
      - "*.{config,conf,setup,stories,bench}.*"
      - "*.d.{ts,cts,mts}"
      - ".*"
      - "{Gruntfile,gulpfile}.*"
      - "/{bench,benchmark,benchmarks,build,demo,dist,doc,docs,example,examples,playground,scripts}"
