# An extension module for each instruction set, and the probe that chooses among them.
if(CMAKE_CROSSCOMPILING)  # it is given Python_INCLUDE_DIR and PYTHON_MODULE_EXTENSION
  set(PYBIND11_USE_CROSSCOMPILING ON)
  set(PYTHON_IS_DEBUG OFF)
  set(PYTHON_MODULE_DEBUG_POSTFIX "")
  find_package(Python 3.10 REQUIRED COMPONENTS Development.Module)
else()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
find_package(pybind11 CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(FILTER binding_sources EXCLUDE REGEX "probe\\.cpp$")
add_library(fisherlda_bindings OBJECT ${binding_sources})
target_link_libraries(fisherlda_bindings PRIVATE fisherlda_settings pybind11::module)
set_target_properties(fisherlda_bindings PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
# A large unit uses up the compiler's allowance for inlining, and the one-row calls need that.
set_source_files_properties(cpp/bindings/predictor.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Of an inline function that both have, the linker keeps the first, which must be the core's.
foreach(variant IN LISTS variants)
  pybind11_add_module(_fisherlda_${variant}
    $<TARGET_OBJECTS:fisherlda_core_${variant}> $<TARGET_OBJECTS:fisherlda_bindings>)
  target_link_libraries(_fisherlda_${variant} PRIVATE fisherlda_settings)
  install(TARGETS _fisherlda_${variant} DESTINATION fisherlda COMPONENT python)
endforeach()

pybind11_add_module(_probe cpp/bindings/probe.cpp)
target_link_libraries(_probe PRIVATE fisherlda_settings)
target_compile_definitions(_probe PRIVATE FISHERLDA_BUILT="${variant_names}")
install(TARGETS _probe DESTINATION fisherlda COMPONENT python)
install(FILES cpp/include/fisherlda.h DESTINATION fisherlda/include COMPONENT python)
file(GLOB eigen_licences "${eigen}/COPYING.*")
install(FILES ${eigen_licences} DESTINATION fisherlda/licenses/eigen COMPONENT python)
