# The target fisherlda::fisherlda, and the package that find_package reads. It is a small front, with
# a shared library behind it for each instruction set: see cpp/api/calls.hpp.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

function(fisherlda_shared_library name)
  add_library(${name} SHARED ${ARGN})
  target_link_libraries(${name} PRIVATE fisherlda_settings)
  target_compile_definitions(${name} PRIVATE FISHERLDA_EXPORTS)
  set_target_properties(${name} PROPERTIES
    UNITY_BUILD_BATCH_SIZE 0
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  # Hidden visibility leaves the standard library's templates exported, so a list names what may be.
  # The pool's threads outlive a dlclose, so their code must too.
  if(APPLE)
    target_link_options(${name} PRIVATE "LINKER:-exported_symbol,_fisherlda_*")
    set_target_properties(${name} PROPERTIES INSTALL_RPATH @loader_path)
  elseif(UNIX)
    target_link_options(${name} PRIVATE
      "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map" "LINKER:-z,nodelete")
    set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN)
  endif()
  install(TARGETS ${name} EXPORT fisherlda COMPONENT library)
endfunction()

fisherlda_shared_library(fisherlda cpp/api/front.cpp)
add_library(fisherlda::fisherlda ALIAS fisherlda)
# A host that builds us as a part of itself, and has no C++ of its own, cannot be asked for C++17.
target_compile_features(fisherlda INTERFACE $<INSTALL_INTERFACE:cxx_std_17>)
get_directory_property(host_has_cxx DIRECTORY "${CMAKE_SOURCE_DIR}" DEFINITION CMAKE_CXX_COMPILER_LOADED)
if(host_has_cxx)
  target_compile_features(fisherlda INTERFACE $<BUILD_INTERFACE:cxx_std_17>)
endif()
target_include_directories(fisherlda INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

file(GLOB api_sources CONFIGURE_DEPENDS cpp/api/*.cpp)
list(FILTER api_sources EXCLUDE REGEX "front\\.cpp$")
set(each_variant "")
foreach(variant IN LISTS variants)
  fisherlda_shared_library(fisherlda_${variant} ${api_sources})
  target_link_libraries(fisherlda_${variant} PRIVATE fisherlda_core_${variant})
  target_compile_definitions(fisherlda_${variant} PRIVATE FISHERLDA_TABLE=fisherlda_calls_${variant})
  target_link_libraries(fisherlda PRIVATE fisherlda_${variant})
  string(APPEND each_variant " FISHERLDA_VARIANT(${variant})")
endforeach()
target_compile_definitions(fisherlda PRIVATE FISHERLDA_VERSION="${PROJECT_VERSION}"
  FISHERLDA_BUILT="${variant_names}" "FISHERLDA_EACH_VARIANT=${each_variant}")

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fisherlda)
install(EXPORT fisherlda NAMESPACE fisherlda:: FILE fisherldaConfig.cmake
  DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(fisherldaConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/fisherldaConfigVersion.cmake"
  DESTINATION ${package_folder} COMPONENT library)
install(DIRECTORY cpp/include/ TYPE INCLUDE COMPONENT library)
file(GLOB eigen_licences "${eigen}/COPYING.*")
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/licenses/fisherlda COMPONENT library)
install(FILES ${eigen_licences}
  DESTINATION ${CMAKE_INSTALL_DATADIR}/licenses/fisherlda/eigen COMPONENT library)
