image:
  debian: bookworm
  packages: [python3]
