# cmake -S devices/c -B build/c -DMODEL_DIR=path/to/bundle/c && cmake --build build/c
cmake_minimum_required(VERSION 3.13)
project(classify C)

add_library(model STATIC "${MODEL_DIR}/model.c")
target_include_directories(model PUBLIC "${MODEL_DIR}")
if(NOT MSVC)
    target_compile_options(model PRIVATE -O3)  # add the -march or -mcpu of your device
    target_link_libraries(model PUBLIC m)
endif()

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE model)
