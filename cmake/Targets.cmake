# What every target of the project shares.
add_library(shakedown_settings INTERFACE)
target_include_directories(shakedown_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(shakedown_settings INTERFACE SHAKEDOWN_VERSION="${PROJECT_VERSION}")
set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wno-missing-field-initializers)
target_compile_options(shakedown_settings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
# MPI adds this flag to some targets, and a precompiled header serves only those that agree on it.
target_compile_options(shakedown_settings INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-pthread>)
if(SHAKEDOWN_WERROR)
  target_compile_options(shakedown_settings INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Werror>
                         $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()

# shakedown_precompile(NAME HEADERS header... LINKS target...)
# Parses the libraries' headers once, for all targets that are defined from here on in this folder and below.
function(shakedown_precompile name)
  cmake_parse_arguments(arg "" "" "HEADERS;LINKS" ${ARGN})
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE shakedown_settings ${shakedown_libraries} nlohmann_json::nlohmann_json ${arg_LINKS})
  set(headers <algorithm> <chrono> <filesystem> <functional> <map> <optional> <set> <span> <thread> <variant>
              <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp> ${arg_HEADERS})
  target_precompile_headers(${name} PRIVATE ${headers})
  set(shakedown_precompiled ${name} PARENT_SCOPE)
endfunction()

# shakedown_library(NAME FOLDERS folder... LINKS target...)
# A library of every source in the folders.
function(shakedown_library name)
  cmake_parse_arguments(arg "" "" "FOLDERS;LINKS" ${ARGN})
  add_library(${name} STATIC)
  shakedown_sources(${name} ${arg_FOLDERS})
  target_link_libraries(${name} PUBLIC shakedown_settings ${arg_LINKS})
endfunction()

# For code that times nothing and loops over little. It compiles in two thirds of the time.
set(shakedown_light_optimisation $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-Og>)

# Package.cmake adds its manual page and its completion.
function(shakedown_install_program name)
  install(TARGETS ${name})
  set_property(GLOBAL APPEND PROPERTY shakedown_programs ${name})
endfunction()

# In a unity build, which is several times faster here, the folders of one call are one translation unit, since each
# unit pays seconds for the same templates. For quick edits, a debug build has a unit for each folder.
function(shakedown_sources target)
  foreach(folder ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    file(GLOB kernels CONFIGURE_DEPENDS ${folder}/*.cu)
    list(FILTER sources EXCLUDE REGEX "/(bench|analysis)/[a-z_]+/main\\.cpp$")
    target_sources(${target} PRIVATE ${sources} ${kernels})
    if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
      string(REGEX REPLACE "/.*" "" folder ${ARGV1})
    endif()
    # clang-tidy's path analysis follows included sources only in units with this word in their name.
    string(MAKE_C_IDENTIFIER "UnifiedSource_${folder}" group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    set_target_properties(${target} PROPERTIES PRECOMPILE_HEADERS_REUSE_FROM ${shakedown_precompiled})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# The sources of `folder` if the variable `condition` is true, and otherwise those of its absent/, which say what the
# build lacks.
function(shakedown_sources_if condition target folder)
  if(NOT ${condition})
    string(APPEND folder /absent)
  endif()
  shakedown_sources(${target} ${folder})
endfunction()

# Compiles configs/ into `target`, as the function built_in_configs(), and the commit as source_commit().
function(shakedown_embed_configs target)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/configs ${PROJECT_SOURCE_DIR}/configs/*.yaml
       ${PROJECT_SOURCE_DIR}/configs/*.css ${PROJECT_SOURCE_DIR}/configs/*.js ${PROJECT_SOURCE_DIR}/configs/*.po)
  set(entries "")
  foreach(file ${files})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/${file})
    file(READ ${PROJECT_SOURCE_DIR}/configs/${file} text)
    string(REGEX REPLACE "\\.[a-z]+$" "" key ${file})
    string(APPEND entries "      {\"${key}\", R\"yaml(${text})yaml\"},\n")
  endforeach()
  if(EXISTS ${PROJECT_SOURCE_DIR}/.git)
    execute_process(COMMAND git -C ${PROJECT_SOURCE_DIR} rev-parse --short HEAD OUTPUT_VARIABLE commit
                    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  if(EXISTS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
  endif()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/built_in_configs.cpp.in built_in_configs.cpp @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in_configs.cpp)
endfunction()
