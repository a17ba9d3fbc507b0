file(GLOB sources CONFIGURE_DEPENDS *.cpp)

# The library uses nothing of libstdc++, and --as-needed keeps that out of the job.
add_library(recorder_sources INTERFACE)
target_sources(recorder_sources INTERFACE ${sources})
target_include_directories(recorder_sources INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(recorder_sources INTERFACE -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-plt
  -fasynchronous-unwind-tables -fvisibility=hidden -ftls-model=initial-exec)
target_link_options(recorder_sources INTERFACE LINKER:--as-needed LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${CMAKE_SYSTEM_PROCESSOR}.map)
target_link_libraries(recorder_sources INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

add_library(preload SHARED)
target_link_libraries(preload PRIVATE recorder_sources)
# Vector stores of small fields cost more than they save. Unaligned, a call's cost varies by half with its address.
target_compile_options(preload PRIVATE -O2 -fno-tree-vectorize -falign-functions=64)
# Every program of the job loads it, and pays for each segment.
target_link_options(preload PRIVATE LINKER:--no-undefined LINKER:-z,noseparate-code)
# One translation unit lets the compiler inline along the path of every message.
set_target_properties(preload PROPERTIES OUTPUT_NAME hangdog UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS preload LIBRARY DESTINATION lib)

set(platforms ${PROJECT_BINARY_DIR}/lib/hangdog-preload)
configure_file(enter-container.sh ${platforms}/enter-container.sh COPYONLY)
install(DIRECTORY ${platforms} DESTINATION lib)

# LD_PRELOAD names the folder ${_hangdog+${PLATFORM}}. glibc's loader fills in PLATFORM and takes the rest as it stands.
# So a 32-bit program gets an empty library in place of an error line, and musl's loader finds nothing.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(own_platforms x86_64 haswell xeon_phi)
  file(MAKE_DIRECTORY "${platforms}/\${_hangdog+i686}")
  execute_process(COMMAND ${CMAKE_C_COMPILER} -m32 -shared -nostdlib -Wl,-z,noexecstack,-z,noseparate-code -xc /dev/null
    -o "${platforms}/\${_hangdog+i686}/libhangdog.so" COMMAND_ERROR_IS_FATAL ANY)
else()
  set(own_platforms ${CMAKE_SYSTEM_PROCESSOR})
endif()
foreach(platform ${own_platforms})
  file(MAKE_DIRECTORY "${platforms}/\${_hangdog+${platform}}")
  file(CREATE_LINK ../../libhangdog.so "${platforms}/\${_hangdog+${platform}}/libhangdog.so" SYMBOLIC)
endforeach()

# A shell or make that reads that name expands it to nothing, whatever its variables, and under `set -u` too.
# It then leads to an empty library, with which glibc loads the recorder. musl, which could not, does not try.
file(REMOVE ${platforms}/libhangdog.so)
execute_process(COMMAND ${CMAKE_C_COMPILER} -shared -nostdlib -Wl,-z,noexecstack,-z,noseparate-code
  -Wl,--auxiliary=\$ORIGIN/../libhangdog.so -xc /dev/null -o ${platforms}/libhangdog.so COMMAND_ERROR_IS_FATAL ANY)
