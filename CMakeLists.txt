cmake_minimum_required(VERSION 3.18)
project(jobwatt VERSION 0.1.0 LANGUAGES C)

option(JOBWATT_WERROR "Treat compiler warnings as errors" OFF)
option(JOBWATT_TESTS "Build the tests, their stand-ins and the benchmarks" OFF)
set(JOBWATT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE JOBWATT_VERSION="${PROJECT_VERSION}")
# Display strings are cut to fit their buffers on purpose; paths are checked where they are made.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wformat-security -Wno-missing-field-initializers
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>)
# Fused multiply-adds round differently, and a recording should give one report everywhere.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-ffp-contract=off)
endif()
if(JOBWATT_WERROR)
  add_compile_options(-Werror)
endif()
if(JOBWATT_SANITIZE)
  add_compile_options(-fsanitize=${JOBWATT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  # Clang also objects to NULL + 0, the end of every empty array, which compilers all define.
  add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
  add_link_options(-fsanitize=${JOBWATT_SANITIZE})
endif()

# A tick runs on cold caches, so it pays for every page of code that it touches.
if(NOT JOBWATT_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL Debug AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  set(JOBWATT_LTO ON)
  add_compile_options(-fno-plt)
endif()

# What is installed names no folder of this machine. Packagers, with the build type None, map their own.
if(CMAKE_BUILD_TYPE MATCHES "Rel")
  set(jobwatt_prefix_map "-ffile-prefix-map=${PROJECT_SOURCE_DIR}=."
                         "-ffile-prefix-map=${PROJECT_BINARY_DIR}=./build")
  add_compile_options(${jobwatt_prefix_map})
  add_link_options(${jobwatt_prefix_map})
endif()

include(cmake/Parts.cmake)
include(cmake/Install.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src)
add_subdirectory(man)
if("python" IN_LIST jobwatt_wanted)
  add_subdirectory(python)
endif()
if(JOBWATT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
