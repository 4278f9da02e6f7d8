# shellcheck shell=bash
# What the step `toolchain` does for both systems.

# Usage: create FOLDER PACKAGE...   Makes a conda environment below $WORK, once.
create() {
  [[ -d $WORK/$1 ]] || micromamba create --quiet --yes --channel conda-forge --prefix "$WORK/$1" "${@:2}"
}

tools/setup dpkg-dev make nasm python3-venv

# CUDA 12 reaches the most GPUs. Its headers and its kernels are the same for both systems.
CONDA_OVERRIDE_CUDA=12.9 create ../cuda cuda-version=12.9 cuda-nvcc-impl cuda-cudart-dev libcublas-dev libcudnn-dev=9.10
