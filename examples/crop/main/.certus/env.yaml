image:
  debian: bookworm
  packages: [python3, python3-pil]
