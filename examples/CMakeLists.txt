# Builds the examples against an installed cryokern:
#
#     cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX
#     cmake --build build/examples
cmake_minimum_required(VERSION 3.18)
project(cryokern_examples C CXX)

find_package(cryokern 1.0 REQUIRED)

add_executable(mask mask.c)
target_link_libraries(mask PRIVATE cryokern::compute_static)

add_executable(average average.cpp)
target_compile_features(average PRIVATE cxx_std_11)
target_link_libraries(average PRIVATE cryokern::cryokern)

if(cryokern_cuda_FOUND)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(reconstruct reconstruct.cu)
  target_link_libraries(reconstruct PRIVATE cryokern::compute)
endif()
