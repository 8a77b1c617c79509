# This workflow has not run yet: it has only been checked with actionlint.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - name: Keep line ends as they are, since the samples of stored files must not change
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Linux's libraries, which run.py does only as root or after asking
        if: runner.os == 'Linux'
        run: |
          packages=$(python -c "import run; print(*run.LIBRARIES, *run.DRIVERS, *run.TEST_PROGRAMS)")
          sudo apt-get update
          echo "$packages" | xargs sudo apt-get install --yes --no-install-recommends
      - run: python run.py test
      - run: python run.py check
        if: runner.os == 'Linux'
