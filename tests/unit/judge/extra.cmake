target_link_libraries(judge_test PRIVATE report)

# What the GPU check has recorded, a folder for each machine.
file(GLOB recordings CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/gpu/recorded/*.tar.xz)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recordings})
set(unpacked ${CMAKE_CURRENT_BINARY_DIR}/gpu-records)
file(REMOVE_RECURSE ${unpacked})
foreach(recording ${recordings})
  get_filename_component(machine ${recording} NAME_WE)
  file(ARCHIVE_EXTRACT INPUT ${recording} DESTINATION ${unpacked}/${machine})
endforeach()
target_compile_definitions(judge_test PRIVATE HANGDOG_GPU_RECORDS="${unpacked}")
