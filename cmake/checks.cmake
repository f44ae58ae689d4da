# The core's own checks, as a program for each instruction set.
file(GLOB check_sources CONFIGURE_DEPENDS tests/native/*.cpp)
foreach(variant IN LISTS variants)
  add_executable(fisherlda_check_${variant} ${check_sources})
  target_link_libraries(fisherlda_check_${variant} PRIVATE fisherlda_core_${variant})
  set_target_properties(fisherlda_check_${variant} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  install(TARGETS fisherlda_check_${variant} COMPONENT checks)
endforeach()
