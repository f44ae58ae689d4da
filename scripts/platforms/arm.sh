# shellcheck shell=bash disable=SC2154  # scripts/release sets the variables
# Linux on 64-bit ARM: the inner loops are read, and the numerical tests run under qemu.

build_arm() {
  conda_env "python-$version-arm" linux-aarch64 "python=$version"
  manylinux aarch64 linux-aarch64 "$abi" "$tools/python-$version-arm/include/python$version"
  read_inner_loops aarch64
}

test_arm() {
  local env wheel packages cpu
  debian qemu-user libstdc++6-arm64-cross
  env=$(clean_env arm linux-aarch64 "python=$version")
  wheel=$(echo dist/*-"$abi"-manylinux*aarch64.whl)
  packages=$env/lib/python$version/site-packages
  # Tests start sys.executable, so that must be a program which this machine can run.
  rm "$env/bin/python"
  printf '#!/bin/sh\nexec qemu-aarch64 -0 "$0" %q "$@"\n' "$env/bin/python$version" >"$env/bin/python"
  chmod +x "$env/bin/python"
  # qemu looks for each file in this folder first. ONNX Runtime crashes on the host's cpuinfo.
  local -x QEMU_LD_PREFIX=$env/root
  mkdir -p "$env/root/proc"
  ln -s /usr/aarch64-linux-gnu/lib "$env/root/lib"
  printf 'processor : %d\nFeatures : fp asimd\nCPU implementer : 0x41\nCPU architecture : 8\nCPU variant : 0x4\nCPU part : 0xd0c\nCPU revision : 1\n\n' \
    $(seq 0 $(($(nproc --all) - 1))) >"$env/root/proc/cpuinfo"

  # A Cortex-A72 has no dot products, and a Neoverse N1 has.
  install_for aarch64-manylinux_2_28 "$packages" "$wheel"
  for cpu in cortex-a72 neoverse-n1; do
    QEMU_CPU=$cpu qemu-aarch64 "$work/builds/aarch64/fisherlda_check_neon"
    QEMU_CPU=$cpu "$env/bin/python" -I tests/numpy_only.py
  done
  install_for aarch64-manylinux_2_28 "$packages" "${wheel}[test]"
  QEMU_CPU=neoverse-n1 "$env/bin/python" -m pytest --numprocesses auto \
    --dist worksteal -m "numerical and not native_only"
}
