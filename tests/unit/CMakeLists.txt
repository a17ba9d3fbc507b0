find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_custom_target(unit_tests)

# One test program for each folder, linked to the part of the same name.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(part ${entries})
  file(GLOB sources CONFIGURE_DEPENDS ${part}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${part}_test ${sources})
  add_dependencies(unit_tests ${part}_test)
  # GoogleTest's headers are then read once for each program.
  set_target_properties(${part}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${part}_test PRIVATE -O0)
  target_compile_definitions(${part}_test PRIVATE HANGDOG_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${part}_test PRIVATE ${part} GTest::gmock GTest::gtest_main rapidcheck)
  add_test(NAME ${part} COMMAND ${part}_test)
  set_tests_properties(${part} PROPERTIES TIMEOUT 300 ENVIRONMENT "RC_PARAMS=seed=1")
  include(${part}/extra.cmake OPTIONAL)
endforeach()
