# Copy to .github/workflows/data-loading.yml. Each push to main saves a baseline, and pull requests are compared with the latest.
name: data loading
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  guard:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install iobound and what the loader needs
        run: |
          tar -xzf tools/iobound.tar.gz --strip-components=1 -C "$RUNNER_TEMP" # the archive from make dist
          echo "$RUNNER_TEMP" >> "$GITHUB_PATH"
          pip install -r requirements.txt
      - id: baseline
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v4
        with:
          path: baseline.json
          key: iobound-${{ github.event.pull_request.base.sha }}
          restore-keys: iobound-
      - name: Measure
        env:
          GUARD: ${{ steps.baseline.outputs.cache-matched-key && '--baseline' || '--save-baseline' }}
        run: |
          status=0
          iobound run --test-io "$GUARD" baseline.json --out iobound-out --format markdown="$GITHUB_STEP_SUMMARY" \
            -- python train.py --data tests/photos || status=$?
          if [ "$status" = 3 ]; then
            echo "::warning::iobound could not judge: see the job's summary"
          else
            exit "$status"
          fi
      - if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: baseline.json
          key: iobound-${{ github.sha }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: iobound
          path: iobound-out
