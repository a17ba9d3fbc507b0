add_library(hardware INTERFACE)
target_link_libraries(hardware INTERFACE agent judge report)

# For the end-to-end tests of report.html.
add_executable(sample_report hardware/programs/sample_report.cpp)
target_compile_options(sample_report PRIVATE -O0)
target_link_libraries(sample_report PRIVATE report)
