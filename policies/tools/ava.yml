test:
  command: ava
  language: JavaScript
  test_files: ["*.{test,spec}.*", "*[-_]test.{js,cjs,mjs,ts,cts,mts}", "test{,-*}.{js,cjs,mjs,ts,cts,mts}", test, tests, spec, __tests__, __mocks__, __snapshots__]
  scripts: [ava, c8 ava]
  requires: c8
  run: c8 --reporter=lcovonly --reports-dir=coverage ava
  report: coverage/lcov.info
  fail_fast: '\s--fail-fast\b|\bfailFast["'']?\s*:\s*true'
  settings_files: [package.json]
