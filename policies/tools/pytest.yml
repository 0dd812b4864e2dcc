files: ["*.py"]
install: python3 -m pip install pytest pytest-cov
test:
  command: pytest
  launchers: [python, python3, uv, poetry, tox, nox, hatch, coverage]
  language: Python
  test_files: ["test_*.py", "*_test.py", conftest.py, test, tests, testing]
  detect:
    manifests: [pyproject.toml, setup.py, setup.cfg, pytest.ini, tox.ini, "requirements*.txt"]
    required_files: ["test_*.py", "*_test.py"]
    environment: ['SENTINEL_PYTHON_PROJECT="$SENTINEL_PROJECT"']
    reporter_arguments: --verbosity=1 -rpfE --maxfail=0 --continue-on-collection-errors
    coverage:
      # coverage.py lists a module that no test imports only if it is in a package directly below a --cov directory.
      - probe: pytest --version --version 2>&1 | grep -q pytest-cov
        report: lcov.info
        arguments: --cov=. $(test -d src && echo --cov=src) --cov-fail-under=0 --cov-report=lcov:"$SENTINEL_REPORTS/lcov.info"
    coverage_hint: install pytest-cov
    uncounted_files: [setup.py, noxfile.py, "/{benchmarks,doc,docs,examples,scripts}"]
