cmake_minimum_required(VERSION 3.22)
project(nostra LANGUAGES CXX)

option(NOSTRA_PYTHON "Build the Python extension" ON)
option(NOSTRA_BENCHMARKS "Build the C++ benchmark harness (needs Google Benchmark)" OFF)
option(NOSTRA_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move wide instructions into the baseline path.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

if(MSVC)
  message(FATAL_ERROR "nostra's kernels need the vector types of GCC or Clang. On Windows, use MinGW-w64: "
                      "put its g++ on the PATH, and set CMAKE_GENERATOR=Ninja and CXX=g++.")
endif()
add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno -fno-trapping-math)
if(MINGW)
  # GCC does not align Windows's stack for wide vectors, so it must not use aligned moves.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move> -Wa,-mbig-obj)
  # Python does not search the PATH for libraries, so the compiler's own are linked in.
  add_link_options(-static)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()
if(NOSTRA_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

# The suffix finds the build requirement cmeel-eigen before any copy on the system.
find_package(Eigen3 3.4 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)
find_package(OpenMP)

file(GLOB core_sources CONFIGURE_DEPENDS
     cpp/support/*.cpp cpp/data/*.cpp cpp/scaling/*.cpp cpp/design/*.cpp cpp/objective/*.cpp
     cpp/solve/*.cpp cpp/boost/*.cpp cpp/multivariate/*.cpp cpp/cosa/*.cpp)
add_library(nostra_core STATIC ${core_sources})
target_include_directories(nostra_core PUBLIC cpp)
# Matrices start on cache lines, so that the kernels' wide loads do not straddle two.
target_compile_definitions(nostra_core PUBLIC
                           EIGEN_DONT_PARALLELIZE EIGEN_MAX_ALIGN_BYTES=64 EIGEN_MAX_STATIC_ALIGN_BYTES=16)
target_link_libraries(nostra_core PUBLIC Eigen3::Eigen Threads::Threads)
if(OpenMP_CXX_FOUND)
  target_link_libraries(nostra_core PUBLIC OpenMP::OpenMP_CXX)
endif()

# Every file in cpp/simd is compiled once per instruction set, into a namespace of that name.
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/simd/*.cpp)
function(add_kernels name vector_bytes)
  add_library(kernels_${name} OBJECT ${kernel_sources})
  target_include_directories(kernels_${name} PRIVATE cpp)
  target_compile_definitions(kernels_${name} PRIVATE NOSTRA_ISA=${name} NOSTRA_VECTOR_BYTES=${vector_bytes})
  target_compile_options(kernels_${name} PRIVATE -ffp-contract=fast ${ARGN})
  target_sources(nostra_core PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  add_kernels(avx2 32 -mavx2 -mfma)
  add_kernels(avx512 64 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
  target_compile_definitions(nostra_core PUBLIC NOSTRA_X86_KERNELS)
endif()

if(NOSTRA_PYTHON)
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core ${binding_sources})
  target_link_libraries(_core PRIVATE nostra_core)
  install(TARGETS _core LIBRARY DESTINATION nostra)
endif()

if(NOSTRA_BENCHMARKS)
  find_package(benchmark REQUIRED)
  file(GLOB benchmark_sources CONFIGURE_DEPENDS bench/kernels/*.cpp)
  add_executable(nostra_bench ${benchmark_sources})
  target_compile_options(nostra_bench PRIVATE -ffp-contract=fast)
  target_link_libraries(nostra_bench PRIVATE nostra_core benchmark::benchmark_main)
endif()
