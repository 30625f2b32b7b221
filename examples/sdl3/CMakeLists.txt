# cmake -B build && cmake --build build && build/pyramid pyramid.ppm
cmake_minimum_required(VERSION 3.21)
project(shaderpipe_sdl3_example C)

execute_process(COMMAND shaderpipe build --cmake-dir
  OUTPUT_VARIABLE shaderpipe_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(shaderpipe REQUIRED)
find_package(SDL3 REQUIRED)

# Each .dxil is `dxc -T PROFILE NAME.hlsl -Fo NAME.dxil`.
option(FROM_HLSL "Compile the HLSL, which needs dxc, and not the DXIL beside it" OFF)
set(shaders "${CMAKE_CURRENT_BINARY_DIR}/shaders")

add_executable(pyramid main.c)
target_compile_definitions(pyramid PRIVATE SHADERS="${shaders}")
target_link_libraries(pyramid PRIVATE SDL3::SDL3)

function(add_shader name profile)
  if(FROM_HLSL)
    set(source SOURCES shaders/${name}.hlsl PROFILE ${profile})
  else()
    set(source SOURCES shaders/${name}.dxil)
  endif()
  shaderpipe_add_shaders(${name} ${source} CONFIG shaders.toml REFLECT OUTPUT_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(pyramid PRIVATE ${name})
endfunction()

add_shader(paint cs_6_0)
add_shader(mesh vs_6_0)
add_shader(lit ps_6_0)
