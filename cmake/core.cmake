# The object library fisherlda_core_<variant>, for each instruction set.
file(GLOB core_sources CONFIGURE_DEPENDS cpp/core/*/*.cpp)
set(kernel_sources ${core_sources})
list(FILTER kernel_sources INCLUDE REGEX "/core/(machine|rows|algebra|maps|statistics|predict)/")
set_source_files_properties(${core_sources} PROPERTIES UNITY_GROUP models)
set_source_files_properties(${kernel_sources} PROPERTIES UNITY_GROUP kernels)
if(WIN32)  # these include windows.h, which defines macros such as `far`
  set_source_files_properties(cpp/core/machine/processors.cpp cpp/core/machine/resources.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

foreach(variant IN LISTS variants)
  add_library(fisherlda_core_${variant} OBJECT ${core_sources})
  target_link_libraries(fisherlda_core_${variant} PUBLIC fisherlda_settings)
  target_compile_options(fisherlda_core_${variant} PUBLIC ${flags_${variant}})
  set_target_properties(fisherlda_core_${variant} PROPERTIES UNITY_BUILD_MODE GROUP)
endforeach()
