target_compile_definitions(symbols_test PRIVATE SYMBOLS_PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/symbols/programs")
