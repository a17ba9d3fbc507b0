add_library(recorder INTERFACE)
target_link_libraries(recorder INTERFACE probe)

# The real wrappers, under the thread sanitizer, over an MPI that has no races of its own.
if(NOT HANGDOG_SANITIZE)
  add_library(stand_in_mpi SHARED recorder/stand_in/mpi.c)
  add_library(preload_sanitized SHARED)
  target_link_libraries(preload_sanitized PRIVATE recorder_sources)
  set_target_properties(preload_sanitized PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
  add_executable(recorder_threads recorder/stand_in/threads.c)
  target_link_libraries(recorder_threads PRIVATE preload_sanitized -Wl,--no-as-needed stand_in_mpi Threads::Threads)
  foreach(target preload_sanitized recorder_threads)
    target_compile_options(${target} PRIVATE -O0 -fsanitize=thread)
    target_link_options(${target} PRIVATE -fsanitize=thread)
  endforeach()
  # GCC 12's sanitizer cannot start under the wide address randomisation of newer kernels.
  add_test(NAME recorder_threads COMMAND setarch -R $<TARGET_FILE:recorder_threads>)
  set_tests_properties(recorder_threads PROPERTIES TIMEOUT 120)
endif()
