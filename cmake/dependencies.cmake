# fmt and CUDA are needed as headers only. They come from wheels on Python's path, or else from the system.
# setup.py names the system's where they are fit for use.

find_package(Threads REQUIRED)
if(CUDAPY_BUILD_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
endif()

set(wheel_includes "")
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(*filter(None, sys.path), sep=';', end='')"
                OUTPUT_VARIABLE python_path)
foreach(folder ${python_path})
  list(APPEND wheel_includes ${folder}/cmeel.prefix/include ${folder}/nvidia/cu13/include)
endforeach()

function(cudapy_find_header variable header fix)
  find_path(${variable} ${header} HINTS ${wheel_includes} PATHS ${ARGN})
  if(NOT ${variable})
    message(FATAL_ERROR "${header} was not found. ${fix}, or set ${variable} to the folder that holds it.")
  endif()
endfunction()

set(toolkit_includes $ENV{CUDA_HOME}/include $ENV{CUDA_PATH}/include /usr/local/cuda/include /opt/cuda/include)
cudapy_find_header(CUDAPY_CUDA_INCLUDE_DIR cuda.h "Install the CUDA toolkit or the nvidia-cuda-runtime wheel"
                   ${toolkit_includes})
cudapy_find_header(CUDAPY_NVRTC_INCLUDE_DIR nvrtc.h "Install the CUDA toolkit or the nvidia-cuda-nvrtc wheel"
                   ${toolkit_includes})
add_library(cudapy_cuda_headers INTERFACE)
target_include_directories(cudapy_cuda_headers SYSTEM INTERFACE ${CUDAPY_CUDA_INCLUDE_DIR} ${CUDAPY_NVRTC_INCLUDE_DIR})

cudapy_find_header(CUDAPY_FMT_INCLUDE_DIR fmt/format-inl.h "Install fmt 9 to 12 (libfmt-dev or the cmeel-fmt wheel)")
add_library(cudapy_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_library.cpp)
target_include_directories(cudapy_fmt SYSTEM PUBLIC ${CUDAPY_FMT_INCLUDE_DIR})
target_compile_definitions(cudapy_fmt PUBLIC FMT_DEPRECATED_HEAVY_CORE) # Keeps fmt::format in fmt 12's core.h.
add_library(fmt::fmt ALIAS cudapy_fmt)
