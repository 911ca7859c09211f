# The GitHub App's manifest. The setup page of `certus serve` submits it, adding
# the server's own addresses. scm/github/app.yml is the copy built into the program.
name: Certus
description: Proves each pull request by running its claims before and after the change, in twin virtual machines.
public: false

default_permissions:
  checks: write         # the verdict and its annotations
  contents: read        # fetching commits
  issues: read          # /certus comments, and who set a label
  merge_queues: read    # proving merge groups
  metadata: read        # who has write access
  pull_requests: write  # replies to /certus comments

default_events:
  - check_run
  - check_suite
  - issue_comment
  - merge_group
  - pull_request
