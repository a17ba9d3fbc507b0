find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(hangdog ${sources})
target_link_libraries(hangdog PRIVATE supervisor agent CLI11::CLI11 tomlplusplus::tomlplusplus)
set_target_properties(hangdog PROPERTIES UNITY_BUILD ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# CLI11 is slow to optimise. At -O0, though, this file's copies of the standard templates would serve the whole program.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1)
install(TARGETS hangdog RUNTIME DESTINATION bin)
