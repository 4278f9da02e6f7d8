name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  linux:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --privileged  # The bare roots mount /proc.
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: tools/release linux
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: build/release
