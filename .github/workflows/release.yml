name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        system: [linux, windows]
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
      - run: tools/release ${{ matrix.system }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: build/release
      # The test programs know their data by these absolute paths.
      - if: matrix.system == 'windows'
        run: >-
          tar --create --dereference --file tests.tar --exclude .git --exclude "$PWD/build" --exclude tests.tar
          "$PWD" /usr/share/libonnx-testdata --directory build/release-work/windows/infer bin
      - if: matrix.system == 'windows'
        uses: actions/upload-artifact@v4
        with:
          name: windows-tests
          path: tests.tar

  real-windows:
    needs: build
    runs-on: windows-2022
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v4
        with:
          pattern: windows*
          merge-multiple: true
          path: build
      - name: Unpack
        run: |
          tar --extract --file build/tests.tar --directory /d
          unzip -q build/infer-*.zip -d build
          pip install --requirement tests/windows/requirements.txt build/infer-*-abi3-*.whl
      - name: GoogleTest
        run: for program in /d/bin/*_tests.exe; do "$program" --gtest_brief=1; done
      - name: The command, the server and the Python module
        run: |
          INFER=$(cygpath --windows --absolute build/infer-*/bin/infer.exe) \
            SUBSTITUTE_DLL='D:\bin\libsubstitute.dll' tests/windows/run python
