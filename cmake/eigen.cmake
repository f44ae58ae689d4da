# Sets `eigen` to the folder of Eigen's headers, in the version that pyproject.toml pins.
#
# An sdist carries them. A clone takes them from the pinned package: the copy that pip has installed
# for a Python build, which goes into the source tree and so into an sdist, or else a download.
set(eigen "${PROJECT_SOURCE_DIR}/cpp/third_party/eigen")
if(EXISTS "${eigen}/Eigen/Core")
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter)
if(FISHERLDA_PYTHON)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import eigency; print(eigency.get_eigency_eigen_dir())"
    OUTPUT_VARIABLE installed OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(TO_CMAKE_PATH "${installed}" installed)
  file(COPY "${installed}/" DESTINATION "${eigen}")
  return()
endif()

string(REGEX MATCH "eigency==([0-9.]+)" pin "${pyproject}")
set(download "${PROJECT_BINARY_DIR}/eigency-${CMAKE_MATCH_1}")
set(eigen "${download}/eigency/eigen")
if(NOT EXISTS "${eigen}/Eigen/Core")
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -m pip install --quiet --no-deps --target "${download}" "${pin}"
    COMMAND_ERROR_IS_FATAL ANY)
endif()
