target_compile_options(history_test PRIVATE -O1)  # it simulates many histories
