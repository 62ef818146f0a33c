name: Campaign

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: campaign

jobs:
  campaign:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: release
            target: --pg 18 --with cache
          - name: master
            target: --src postgres
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        if: matrix.name == 'master'
        with:
          repository: postgres/postgres
          path: postgres
      # A cache entry cannot be changed, so each run saves a new one and restores the latest.
      - uses: actions/cache/restore@v4
        with:
          path: state
          key: state-${{ matrix.name }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: state-${{ matrix.name }}-
      - run: ci/campaign.sh state results --time 3600 ${{ matrix.target }}
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: state
          key: state-${{ matrix.name }}-${{ github.run_id }}-${{ github.run_attempt }}
      - run: cat results/summary.md >>"$GITHUB_STEP_SUMMARY"
        if: always() && hashFiles('results/summary.md') != ''
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: campaign-${{ matrix.name }}
          path: results

  server:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: make test-server
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: server
          path: build/test/logs
