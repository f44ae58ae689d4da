# shellcheck shell=bash disable=SC2154  # scripts/release sets the variables
# What the targets share. Each of those defines build_<target> and test_<target>.

# debian PACKAGE...
debian() {
  dpkg --status "$@" >/dev/null 2>&1 && return
  local root=(env DEBIAN_FRONTEND=noninteractive)
  [[ $EUID == 0 ]] || root=(sudo "${root[@]}")
  "${root[@]}" apt-get update --quiet=2
  "${root[@]}" apt-get install --quiet=2 --no-install-recommends "$@"
}

# conda_env NAME PLATFORM PACKAGE... makes $tools/NAME, unless an earlier run has.
conda_env() {
  [[ -e $tools/$1/ready ]] && return
  rm -rf "${tools:?}/$1"
  micromamba create --quiet --yes --prefix "$tools/$1" --platform "$2" \
    --override-channels --channel conda-forge "${@:3}"
  touch "$tools/$1/ready"
}

# wheel BUILD TAG CMAKE_ARGUMENT... leaves one wheel in $work/wheels/TAG. Within a run, wheels of
# one BUILD share their core.
declare -A begun
wheel() {
  [[ ${begun[$1]:-} ]] || rm -rf "$work/builds/$1"
  begun[$1]=yes
  rm -rf "$work/wheels/$2"
  SKBUILD_CMAKE_ARGS=$(IFS=';' && echo "-DFISHERLDA_WERROR=ON;${*:3}") \
    python -m build --wheel --no-isolation --outdir "$work/wheels/$2" "$work/source" \
    -Cbuild-dir="$work/builds/$1" -Cwheel.tags="$2" -Ccmake.python-hints=false
}

# manylinux ARCHITECTURE PLATFORM ABI PYTHON'S_HEADERS builds a wheel for glibc 2.17, with the C
# library and the core's checks beside it.
manylinux() {
  local gcc=$tools/gcc-$1/bin/$1-conda-linux-gnu built=$work/wheels/${3%t}-$3-linux_$1 dynamic
  conda_env "gcc-$1" linux-64 "gxx_$2=14" "sysroot_$2=2.17"
  # That compiler would write its own folder into each library's search path.
  sed --in-place 's/%{!static:-rpath [^}]*}//' "$tools/gcc-$1"/lib/gcc/*/*/specs
  LDFLAGS="-static-libstdc++ -Wl,--exclude-libs,ALL" wheel "$1" "${built##*/}" \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$1" -DCMAKE_CXX_COMPILER="$gcc-g++" \
    -DPython_INCLUDE_DIR="$4" -DPYTHON_MODULE_EXTENSION=".cpython-${3#cp}-$1-linux-gnu.so" \
    -DFISHERLDA_LIBRARY=ON -DFISHERLDA_CHECKS=ON
  rm -f dist/*-"$3"-manylinux*"$1".whl
  auditwheel repair --wheel-dir dist "$built"/*.whl
  unpack dist/*-"$3"-*"manylinux_2_17_$1"*.whl
  # Nothing has had to be grafted in, and nothing names a folder of this machine.
  [[ ! -e $work/unpacked/fisherlda.libs ]] || [[ -z $(ls "$work/unpacked/fisherlda.libs") ]]
  dynamic=$(llvm-readelf --dynamic "$work"/unpacked/fisherlda/*.so)
  [[ $dynamic == *NEEDED* && $dynamic != *PATH* ]]
}

# zig_for TARGET writes a compiler for it, and prints its path. Its targets imply the baseline
# processor, which it spells otherwise. It makes no bundles, but macOS loads a shared library as well.
zig_for() {
  cat >"$tools/$1-c++" <<SCRIPT
#!/bin/bash
for flag; do
  [[ \$flag == -march=x86-64 || \$flag == -mno-sse3 ]] || flags+=("\${flag/#-bundle/-shared}")
done
exec "$tools/python/bin/python" -m ziglang c++ -target $1 -g0 "\${flags[@]}"
SCRIPT
  chmod +x "$tools/$1-c++"
  echo "$tools/$1-c++"
}

# read_inner_loops BUILD [ABSENT_KERNEL], for ARM. The wheel has the same code, but without the functions' names.
read_inner_loops() {
  python scripts/inner_loops.py "$work/builds/$1"/CMakeFiles/fisherlda_core_neon.dir/Unity/*kernels*.o "${@:2}"
}

# unpack WHEEL, into $work/unpacked.
unpack() {
  rm -rf "$work/unpacked"
  python -m zipfile --extract "$1" "$work/unpacked"
}

# install_for PLATFORM FOLDER REQUIREMENT... Unlike pip, uv reads the requirements' conditions as
# that platform would. The oldest Python gets the oldest NumPy.
install_for() {
  local numpy=numpy
  if grep --quiet "^requires-python = \">=$version\"" pyproject.toml; then
    numpy=$(sed -n 's/^dependencies = \["numpy>=\(.*\)"\]$/numpy==\1.*/p' pyproject.toml)
  fi
  uv pip install --quiet --python-platform "$1" --python-version "$version" --target "$2" \
    --only-binary :all: "$numpy" "${@:3}"
}

# clean_env NAME PLATFORM PACKAGE makes the Python that a target's tests run in, and prints its folder.
clean_env() {
  rm -f "$tools/test-$1/ready"
  conda_env "test-$1" "$2" "$3" >&2
  echo "$tools/test-$1"
}
