# shellcheck shell=bash disable=SC2154  # scripts/release sets the variables
# Python 3.14 without the GIL, on Linux x86-64: the tests of threads.

build_free_threaded() {
  conda_env python-3.14t linux-64 python-freethreading=3.14
  manylinux x86_64 linux-64 cp314t "$tools/python-3.14t/include/python3.14t"
}

test_free_threaded() {
  local env
  env=$(clean_env free-threaded linux-64 python-freethreading=3.14)
  uv pip install --quiet --python "$env/bin/python" --only-binary :all: \
    dist/*-cp314t-manylinux*x86_64.whl hypothesis pandas pytest scikit-learn
  "$env/bin/python" -I tests/numpy_only.py
  "$env/bin/python" -m pytest tests/runtime/test_threads.py tests/estimator/test_predictor.py
}
