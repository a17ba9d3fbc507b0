# The folder's name is no part of the project, so give it a meaning.
add_library(stacks INTERFACE)
target_link_libraries(stacks INTERFACE probe symbols)

set(stacks_programs ${CMAKE_CURRENT_BINARY_DIR}/stacks_programs)
target_compile_definitions(stacks_test PRIVATE STACKS_PROGRAMS="${stacks_programs}")

# stacks_program(NAME SOURCE OPTION...)
function(stacks_program name source)
  add_executable(stacks_${name} stacks/programs/${source})
  target_compile_options(stacks_${name} PRIVATE -g ${ARGN})
  target_link_libraries(stacks_${name} PRIVATE Threads::Threads)
  set_target_properties(stacks_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${stacks_programs})
  add_dependencies(stacks_test stacks_${name})
endfunction()

stacks_program(waits_O0 waits.c -O0)
stacks_program(waits_O2 waits.c -O2 -fno-optimize-sibling-calls)
stacks_program(waits_framed waits.c -O2 -fno-optimize-sibling-calls -fno-omit-frame-pointer)
stacks_program(waits_static waits.c -O0)
target_link_options(stacks_waits_static PRIVATE -static)
stacks_program(calls calls.c -O1)
stacks_program(loops loops.c -O1)
stacks_program(embeds_python embeds_python.c -O1)
target_link_libraries(stacks_embeds_python PRIVATE ${CMAKE_DL_LIBS})

pkg_check_modules(FUSE REQUIRED IMPORTED_TARGET fuse3)
stacks_program(one_file_mount one_file_mount.c -O1)
target_link_libraries(stacks_one_file_mount PRIVATE PkgConfig::FUSE)

# The same again where threads must be stopped.
add_executable(without_perf ${PROJECT_SOURCE_DIR}/tests/programs/node/without_perf.c)
add_dependencies(stacks_test without_perf)
add_test(NAME stacks_without_perf COMMAND without_perf $<TARGET_FILE:stacks_test> --gtest_filter=-*Python*:*Perf*)
set_tests_properties(stacks_without_perf PROPERTIES TIMEOUT 300)
