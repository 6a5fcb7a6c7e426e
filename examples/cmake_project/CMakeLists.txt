# cmake -S . -B build -Dcudapy_DIR="$(python -m cudapy --cmake-dir)" && cmake --build build && build/bounce

cmake_minimum_required(VERSION 3.22)
project(bounce CXX)

find_package(cudapy REQUIRED)
cudapy_add_kernels(bounce_kernels particles.py)

add_executable(bounce main.cpp)
target_link_libraries(bounce PRIVATE bounce_kernels)
