# shellcheck shell=bash disable=SC2154  # scripts/release sets the variables
# macOS on Apple's processors. Nothing here can run it, so its wheel stays out of dist/.

build_macos() {
  conda_env "python-$version-macos" osx-arm64 "python=$version"
  wheel macos "$abi-$abi-macosx_11_0_arm64" -DCMAKE_SYSTEM_NAME=Darwin \
    -DCMAKE_SYSTEM_PROCESSOR=arm64 -DCMAKE_CXX_COMPILER="$(zig_for aarch64-macos.11.0)" \
    -DCMAKE_INSTALL_NAME_TOOL="$(command -v llvm-install-name-tool)" -DCMAKE_STRIP="$(command -v llvm-strip)" \
    -DPython_INCLUDE_DIR="$tools/python-$version-macos/include/python$version" \
    -DPYTHON_MODULE_EXTENSION=".cpython-${abi#cp}-darwin.so"
}

# The linker has found the system's symbols. It leaves any other to be looked up at import, so
# each of those must be one that Python has.
test_macos() {
  local missing
  unpack "$work/wheels/$abi-$abi-macosx_11_0_arm64"/*.whl
  llvm-nm --format darwin --undefined-only "$work"/unpacked/fisherlda/*.so |
    awk '/undefined/ && !/\(from libSystem\)/ { sub(/.*external /, ""); print $1 }' | sort --unique >"$work/wanted"
  llvm-nm --extern-only --defined-only --just-symbol-name "$tools/python-$version-macos/bin/python$version" |
    sort --unique >"$work/offered"
  missing=$(comm -23 "$work/wanted" "$work/offered")
  [[ -s $work/wanted && -z $missing ]] || { echo "Python lacks: $missing" >&2 && exit 1; }
  echo "All $(wc --lines <"$work/wanted") symbols that the system lacks are Python's."
  read_inner_loops macos "int8 tile without dot products"
}
