add_library(mpi INTERFACE)
target_link_libraries(mpi INTERFACE judge)
