# As `certus init --image debian` drafts it, with less memory and disk.
image:
  debian: trixie
  packages:
    - cargo

# Runs once, with only its inputs present, and again when one of them changes.
setup:
  inputs:
    - "**/Cargo.{toml,lock}"
  run:
    # Fetch and compile the dependencies once, for empty copies of the project's crates. Each
    # copy includes a file that is then removed, so that Cargo never takes it for the real
    # one.
    - |
      copy=$(mktemp -d)
      printf '//! Empty.\n#![allow(warnings, unused)]\nfn main() { include_str!("%s/stub"); }\n' "$copy" >"$copy/stub"
      find . -name Cargo.toml | while read -r file; do
        crate=$copy/${file%/*} && mkdir -p "$crate/src" && cp "$copy/stub" "$crate/src/lib.rs"
        if grep -Eq '^links|build-dependencies' "$file"; then cp "$copy/stub" "$crate/build.rs"; fi
        if [ -e "${file%.toml}.lock" ]; then cp "${file%.toml}.lock" "$crate"; fi
        awk '/^\[/ { table = $0 } table ~ /^\[\[(bin|test|bench|example)/ || (table ~ /^\[lib/ && /^path/) { next }
          !(table ~ /^\[package/ && /^(build|default-run) *=/)' "$file" >"$copy/$file"
      done
      (crate=$copy/. && cargo fetch --manifest-path "$crate/Cargo.toml" && cp "$crate/Cargo.lock" . &&
        { cargo test --workspace --no-run --manifest-path "$crate/Cargo.toml" || true; }) || exit
      rm -r "$copy"

# For services and tests alike. Real credentials belong under secrets.
env:
  CARGO_INCREMENTAL: 0
  CARGO_PROFILE_DEV_DEBUG: 0
  # Outside the checkout, what was compiled outlasts a change to Cargo.lock.
  CARGO_TARGET_DIR: /home/certus/.cache/target

# The tests that a pull request adds or edits are its claim, and the others guard it.
tests:
  - runner: cargo
