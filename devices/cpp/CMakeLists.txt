cmake_minimum_required(VERSION 3.18)
project(classify CXX)

find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json 3 REQUIRED)
# By hand, since onnxruntime's own archives and its packages lay their files out differently.
find_path(ONNXRUNTIME_INCLUDE onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)

add_executable(classify classify.cpp)
target_compile_features(classify PRIVATE cxx_std_17)
target_include_directories(classify SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE})
target_link_libraries(classify PRIVATE ${ONNXRUNTIME_LIBRARY} ICU::uc nlohmann_json::nlohmann_json)
# conda-forge's build needs the newer C++ library that lies beside it.
get_filename_component(ONNXRUNTIME_FOLDER ${ONNXRUNTIME_LIBRARY} DIRECTORY)
target_link_directories(classify PRIVATE ${ONNXRUNTIME_FOLDER})
