# shellcheck shell=bash disable=SC2154  # scripts/release sets the variables
# Linux on x86-64: the whole suite, older processors, and the C that is exported for firmware.

build_linux() {
  conda_env "python-$version" linux-64 "python=$version"
  manylinux x86_64 linux-64 "$abi" "$tools/python-$version/include/python$version"
}

test_linux() {
  local env wheel pair component
  debian qemu-user gcc-arm-none-eabi libnewlib-arm-none-eabi
  env=$(clean_env linux linux-64 "python=$version")
  wheel=$(echo dist/*-"$abi"-manylinux*x86_64.whl)
  install_for linux "$env/lib/python$version/site-packages" "$wheel"
  # OpenBLAS is told the emulated processor, in case the environment names a newer one.
  for pair in Nehalem:baseline Haswell:avx2; do
    OPENBLAS_CORETYPE=${pair%:*} qemu-x86_64 -cpu "${pair%:*}" "$env/bin/python" -I \
      tests/numpy_only.py 2>&1 | grep "'isa': '${pair#*:}'"
  done
  "$env/bin/python" -I scripts/firmware.py

  install_for linux "$env/lib/python$version/site-packages" "${wheel}[test]"
  for component in library checks; do
    cmake --install "$work/builds/x86_64" --prefix "$env" --component $component >/dev/null
  done
  FISHERLDA_PREFIX=$env "$env/bin/python" -m pytest --numprocesses auto
}
