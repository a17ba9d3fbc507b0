# What every part but the recorder is built with.
add_library(hangdog_common INTERFACE)
target_include_directories(hangdog_common INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(hangdog_common INTERFACE fmt::fmt)
target_compile_definitions(hangdog_common INTERFACE HANGDOG_VERSION="${PROJECT_VERSION}")
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Keeps fmt::format in fmt/core.h, which older versions compile much faster than fmt/format.h.
  target_compile_definitions(hangdog_common INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()
if(HANGDOG_SANITIZE)
  target_compile_options(hangdog_common INTERFACE -fsanitize=${HANGDOG_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(hangdog_common INTERFACE -fsanitize=${HANGDOG_SANITIZE})
endif()

# hangdog_module(NAME DEPENDENCY...): a static library of every source under src/NAME.
# A file named for a processor is built for that processor alone.
function(hangdog_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  foreach(processor x86_64 aarch64)
    if(NOT processor STREQUAL CMAKE_SYSTEM_PROCESSOR)
      list(FILTER sources EXCLUDE REGEX "${processor}\\.cpp$")
    endif()
  endforeach()
  add_library(${name} STATIC ${sources})
  # Most of the time goes on reading the standard headers, so several files are compiled as one.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
  target_link_libraries(${name} PUBLIC hangdog_common ${ARGN})
endfunction()
