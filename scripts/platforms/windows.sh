# shellcheck shell=bash disable=SC2154  # scripts/release sets the variables
# Windows on x86-64, with MinGW's ABI: the whole suite, under Wine.

build_windows() {
  local python=$tools/python-$version-windows tag=$abi-$abi-win_amd64 needed library
  conda_env "python-$version-windows" win-64 "python=$version"
  wheel windows "$tag" -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 \
    -DCMAKE_CXX_COMPILER="$(zig_for x86_64-windows-gnu)" -DCMAKE_RC_COMPILER=llvm-rc \
    -DPython_INCLUDE_DIR="$python/include" -DPython_LIBRARY="$python/libs/python${abi#cp}.lib" \
    -DPYTHON_MODULE_EXTENSION=".$abi-win_amd64.pyd"
  # It may need only Python, and what every Windows 10 has.
  unpack "$work/wheels/$tag"/*.whl
  needed=$(llvm-objdump --private-headers "$work"/unpacked/fisherlda/*.pyd | sed -n 's/.*DLL Name: //p')
  [[ $needed == *python3* ]]
  for library in $needed; do
    [[ ${library,,} =~ ^(python${abi#cp}|kernel32|api-ms-win-crt-.*)\.dll$ ]] ||
      { echo "The wheel needs $library." >&2 && exit 1; }
  done
  cp "$work/wheels/$tag"/*.whl dist
}

# Wine gets no network but the loopback device, from which Python makes its pairs of sockets.
under_wine() {
  WINEPREFIX=$tools/wine WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml=' \
    unshare --map-root-user --net sh -c 'ip link set lo up && wine "$@"; ended=$?; wineserver -k; exit $ended' \
    sh "$@" </dev/null 2>&1 | cat
}

# Other packages fail under Wine 8 in these.
beyond_wine=(
  # distributed waits for ever for Windows's coarse clock.
  estimator/test_dask.py::test_a_cluster_that_loses_a_worker
  'estimator/test_dask.py::test_shuffled_rows_keep_their_labels_or_are_refused[True]'
  # joblib's workers hang on a pipe.
  estimator/test_sklearn.py::test_grid_search_in_worker_processes
  # ONNX Runtime crashes when any run fails.
  export/test_onnx.py::test_a_row_that_is_not_finite_fails_the_run
  export/test_onnx.py::test_float32_refuses_bad_rows
  export/test_onnx.py::test_a_pipeline_with_the_stepwise_selector
)

test_windows() {
  local env wheel
  debian wine wine64 iproute2
  env=$(clean_env windows win-64 "python=$version")
  wheel=$(echo dist/*-"$abi"-win_amd64.whl)
  # Wine cannot answer Python's WMI queries, and takes lib for Lib.
  rm -rf "$env/DLLs/_wmi.pyd" "${env:?}/lib"
  python -m ziglang cc -target x86_64-windows-gnu -O3 -g0 -shared -o "$env/bcryptprimitives.dll" \
    scripts/platforms/bcryptprimitives.c -ladvapi32
  install_for windows "$env/Lib/site-packages" "$wheel"
  under_wine "$env/python.exe" -I tests/numpy_only.py
  install_for windows "$env/Lib/site-packages" "${wheel}[test]"
  under_wine "$env/python.exe" -m pytest --numprocesses auto --dist worksteal \
    "${beyond_wine[@]/#/--deselect=tests/}"
}
