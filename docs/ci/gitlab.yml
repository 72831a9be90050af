# Add to .gitlab-ci.yml. It keeps no baseline: the old and the new loader take turns on one runner.
data-loading:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - tar -xzf tools/iobound.tar.gz --strip-components=1 -C /usr/local/bin # the archive from make dist
    - pip install -r requirements.txt
    - export OLD="$(mktemp -d)"
    - git archive "$CI_MERGE_REQUEST_DIFF_BASE_SHA" | tar -x -C "$OLD"
    - >-
      iobound run --test-io --out iobound-out --format junit=iobound-out/junit.xml
      --baseline-cmd 'cd "$OLD" && python train.py --data tests/photos'
      -- python train.py --data tests/photos
  allow_failure:
    exit_codes: 3 # it could not judge
  artifacts:
    when: always
    paths: [iobound-out]
    reports:
      junit: iobound-out/junit.xml
