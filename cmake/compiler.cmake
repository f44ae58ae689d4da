# The target fisherlda_settings, with what all of our C++ is compiled with; the list `variants`; and
# flags_<variant>.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "The kernels use GCC and Clang vector operators. Build with -T ClangCL.")
endif()

# A host project's settings must not reach the core. It needs its own Eigen, IEEE arithmetic and
# exceptions, and it chooses among instruction sets at run time. The flags' other include folders
# become system ones, which are searched after ours.
foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_LIBRARIES LINK_OPTIONS)
  set_directory_properties(PROPERTIES ${property} "")
endforeach()
string(JOIN "|" foreign_flags
  "march=" mavx msse mssse mfma mf16c mbmi mlzcnt mpopcnt mmovbe
  Ofast ffast-math ffinite-math funsafe-math fassociative-math freciprocal-math fno-signed-zeros
  ffp-model fno-exceptions fno-rtti Werror "D *EIGEN")
foreach(configuration "" _${CMAKE_BUILD_TYPE} _Debug _Release _RelWithDebInfo _MinSizeRel)
  foreach(kind CXX SHARED_LINKER)
    string(TOUPPER CMAKE_${kind}_FLAGS${configuration} flags)
    string(REGEX REPLACE " -(${foreign_flags})[^ ]*" "" ${flags} " ${${flags}}")
    string(REGEX REPLACE " -I *" " -isystem " ${flags} "${${flags}}")
  endforeach()
endforeach()

find_package(Threads REQUIRED)

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" FISHERLDA_TARGETS_X86_64)
check_cxx_symbol_exists(__aarch64__ "" FISHERLDA_TARGETS_ARM64)

# Flags from a host's add_definitions cannot be listed or cleared, so these follow and undo them.
if(NOT MSVC)
  add_compile_options(-fno-fast-math -fexceptions -frtti)
  if(FISHERLDA_TARGETS_X86_64)
    add_compile_options(-march=x86-64 -mno-sse3)
  endif()
endif()

# cpp/api/instruction_set.hpp must test every feature named here.
set(flags_avx2 -mavx2 -mfma -mf16c)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
set(variants ${FISHERLDA_VARIANTS})
if(NOT variants)
  if(FISHERLDA_TARGETS_X86_64)
    set(variants baseline avx2 avx512)
  elseif(FISHERLDA_TARGETS_ARM64)
    set(variants neon)
  else()
    message(FATAL_ERROR "fisherlda runs on x86-64 and on 64-bit ARM, and builds for one at a time.")
  endif()
endif()
string(REPLACE ";" " " variant_names "${variants}")

add_library(fisherlda_settings INTERFACE)
target_include_directories(fisherlda_settings INTERFACE cpp cpp/include)
target_include_directories(fisherlda_settings SYSTEM INTERFACE "${eigen}")
target_link_libraries(fisherlda_settings INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
# Eigen's own AVX-512 product kernels would quadruple the time to compile.
target_compile_definitions(fisherlda_settings INTERFACE
  EIGEN_FAST_MATH=0 EIGEN_DONT_PARALLELIZE EIGEN_STACK_ALLOCATION_LIMIT=32768
  EIGEN_USE_AVX512_GEMM_KERNELS=0 EIGEN_USE_AVX512_TRSM_KERNELS=0)
# Matrices pass between the bindings and any variant, so they all allocate alike.
target_compile_definitions(fisherlda_settings INTERFACE EIGEN_MAX_ALIGN_BYTES=64)
if(MSVC)  # clang-cl
  target_compile_options(fisherlda_settings INTERFACE /clang:-ffp-contract=fast /clang:-fno-math-errno)
  target_compile_definitions(fisherlda_settings INTERFACE _CRT_SECURE_NO_WARNINGS _CRT_NONSTDC_NO_WARNINGS)
else()
  target_compile_options(fisherlda_settings INTERFACE -Wall -Wextra -ffp-contract=fast -fno-math-errno)
endif()
if(WIN32)
  target_compile_definitions(fisherlda_settings INTERFACE NOMINMAX WIN32_LEAN_AND_MEAN)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Vector types lose an alignment attribute as template arguments, which does not matter to us.
  target_compile_options(fisherlda_settings INTERFACE -Wno-ignored-attributes -Wno-psabi)
  # On ARM it would move a tile's loads ahead of their use, until the registers overflow.
  set(flags_neon -fno-schedule-insns)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12.3)  # false alarms in its own AVX-512 headers
    list(APPEND flags_avx512 -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
endif()
if(FISHERLDA_WERROR)
  target_compile_options(fisherlda_settings INTERFACE -Werror)
endif()
if(FISHERLDA_CHECK_ODR)  # only at link time does the compiler see all the files together
  target_compile_options(fisherlda_settings INTERFACE -flto)
  target_link_options(fisherlda_settings INTERFACE -flto=auto -Werror=odr -Werror=lto-type-mismatch)
endif()
if(FISHERLDA_SANITIZE)
  target_compile_options(fisherlda_settings INTERFACE
    -fsanitize=${FISHERLDA_SANITIZE} -fno-sanitize-recover=all -g1 -O1 -UNDEBUG)
  target_link_options(fisherlda_settings INTERFACE -fsanitize=${FISHERLDA_SANITIZE})
elseif(NOT MSVC)  # in a host's debug build too: Eigen is a hundred times as slow without it
  target_compile_options(fisherlda_settings INTERFACE -O3 -DNDEBUG)
else()
  target_compile_options(fisherlda_settings INTERFACE $<$<NOT:$<CONFIG:Debug>>:/clang:-O3>)
endif()

# Most of the time to compile goes on instantiating Eigen's templates, so files are compiled together
# in a few large units. One of those takes up to 2 GB, which limits how many run at once.
cmake_host_system_information(RESULT megabytes QUERY TOTAL_PHYSICAL_MEMORY)
cmake_host_system_information(RESULT jobs QUERY NUMBER_OF_LOGICAL_CORES)
math(EXPR room "(${megabytes} + 1000) / 2500")
if(room LESS jobs AND room GREATER 0)
  set(jobs ${room})
endif()
set_property(GLOBAL APPEND PROPERTY JOB_POOLS fisherlda=${jobs})
set(CMAKE_JOB_POOL_COMPILE fisherlda)
set(CMAKE_UNITY_BUILD ON)
