# find_package(cudapy) gives
#
#   cudapy_add_kernels(<target> <file.py>... [PLAIN] [IMPORT_DIRECTORIES <folder>...] [OPTIONS <option>...])
#
# which makes a static library of the files' kernels, with a header `file.h` for each on its include path.

if(CMAKE_VERSION VERSION_LESS 3.22)
  set(cudapy_FOUND FALSE)
  set(cudapy_NOT_FOUND_MESSAGE "cudapy needs CMake 3.22 or newer")
  return()
endif()

# The command of the installation that this file is in, which is <prefix>/lib/python3.x/site-packages/cudapy/cmake.
# The last two places are for a checkout.
find_program(CUDAPY_TRANSLATE cudapy-translate HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin"
             PATHS "${CMAKE_CURRENT_LIST_DIR}/../../build/bin" "${CMAKE_CURRENT_LIST_DIR}"
             DOC "The command that turns Python kernels into CUDA C++")
if(NOT CUDAPY_TRANSLATE)
  set(cudapy_FOUND FALSE)
  set(cudapy_NOT_FOUND_MESSAGE "cudapy-translate was not found: put it on PATH, or set CUDAPY_TRANSLATE to it")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER_LOADED)
  enable_language(CUDA)
endif()

cmake_policy(VERSION 3.22)

function(cudapy_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 given PLAIN "" "IMPORT_DIRECTORIES;OPTIONS")
  if(NOT given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "cudapy_add_kernels(${target}) needs at least one Python file")
  endif()
  set(options "")
  if(given_PLAIN)
    list(APPEND options --plain)
  endif()
  if(CMAKE_CUDA_ARCHITECTURES MATCHES "^([0-9]+)[a-z-]*$")
    list(APPEND options --arch sm_${CMAKE_MATCH_1})
  endif()
  foreach(folder IN LISTS given_IMPORT_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    list(APPEND options -I "${folder}")
  endforeach()

  set(generated "${CMAKE_CURRENT_BINARY_DIR}/${target}.cudapy")
  file(MAKE_DIRECTORY "${generated}")
  set(sources "")
  foreach(file IN LISTS given_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(GET file STEM LAST_ONLY name)
    set(out "${generated}/${name}")
    if("${out}.cu" IN_LIST sources)
      message(FATAL_ERROR "cudapy_add_kernels(${target}) has two files that would both make ${name}.h: rename one")
    endif()
    add_custom_command(
      OUTPUT "${out}.cu" "${out}.h"
      COMMAND "${CUDAPY_TRANSLATE}" "${file}" -o "${out}.cu" --header "${out}.h" --depfile "${out}.d" ${options}
              ${given_OPTIONS}
      DEPENDS "${file}" "${CUDAPY_TRANSLATE}"
      DEPFILE "${out}.d"
      COMMENT "Translating ${name}.py"
      VERBATIM)
    list(APPEND sources "${out}.cu" "${out}.h")
  endforeach()

  add_library(${target} STATIC ${sources})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${target} PRIVATE cuda_std_17)
  # As in a launch from Python, so that CUDA's math functions give the same bits too.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--fmad=false>)
  # The host functions run at every launch, so they are optimised even where no build type is chosen.
  target_compile_options(${target} PRIVATE $<$<STREQUAL:$<CONFIG>,>:-O2>)
  target_include_directories(${target} PUBLIC "${generated}")
  target_include_directories(${target} SYSTEM INTERFACE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
endfunction()
