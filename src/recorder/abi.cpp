#include "recorder/abi.hpp"

#include <cstring>

#include "recorder/linking.hpp"

namespace hangdog::recorder {
namespace {

constexpr Abi standard_abi = {
    .any_source = -1,
    .any_tag = -2,
    .proc_null = -3,
    .thread_multiple = 4096,
    .read_only_mode = 16,
    .status_size = 32,
    .world = 0x101,
    .self = 0x102,
    .comm_null = 0x100,
    .request_null = 0x180,
    .type_null = 0x200,
};

constexpr Abi mpich_abi = {
    .int_handles = true,
    .any_source = -2,
    .any_tag = -1,
    .proc_null = -1,
    .thread_multiple = 3,
    .read_only_mode = 2,
    .first_failure_class = 101,
    .status_size = 20,
    .source_offset = 8,
    .status_ignore = 1,
    .world = 0x44000000,
    .self = 0x44000001,
    .comm_null = 0x04000000,
    .request_null = 0x2c000000,
    .type_null = 0x0c000000,
    .first_finished_request = 0x6c000000,
    .finished_requests = 0x10,
    .handle_mask = 0xffffffff,
};

// The place of the status depends on how the library was built. That of the empty request has known values.
uint32_t error_offset_in(Word empty_request) {
  constexpr int32_t from_nobody[] = {-2, -1, 0};  // source, tag, error
  constexpr uint32_t furthest = 128;
  for (uint32_t offset = 0; empty_request != 0 && offset <= furthest; offset += sizeof(Word)) {
    if (memcmp(reinterpret_cast<const void*>(empty_request + offset), from_nobody, sizeof from_nobody) == 0)
      return offset + 2 * sizeof(int32_t);
  }
  return 0;
}

Abi open_mpi_abi() {
  const auto object = [](const char* name) { return reinterpret_cast<Word>(variable_of_mpi(name)); };
  return {
      .slow_translation = true,
      .any_source = -1,
      .any_tag = -1,
      .proc_null = -2,
      .thread_multiple = 3,
      .read_only_mode = 2,
      .first_failure_class = function_of_mpi("PMPIX_Comm_shrink") ? 75 : 0,
      .status_size = 24,
      .world = object("ompi_mpi_comm_world"),
      .self = object("ompi_mpi_comm_self"),
      .comm_null = object("ompi_mpi_comm_null"),
      .request_null = object("ompi_request_null"),
      .type_null = object("ompi_mpi_datatype_null"),
      .first_finished_request = object("ompi_request_empty"),
      .finished_requests = 1,
      .error_offset = error_offset_in(object("ompi_request_empty")),
  };
}

bool find_queries() {
  const auto find = [&]<typename Function>(Function*& query, const char* name) {
    query = reinterpret_cast<Function*>(function_of_mpi(name));
    return query != nullptr;
  };
  return find(mpi.comm_rank, "PMPI_Comm_rank") && find(mpi.comm_size, "PMPI_Comm_size") &&
         find(mpi.comm_group, "PMPI_Comm_group") && find(mpi.comm_remote_group, "PMPI_Comm_remote_group") &&
         find(mpi.comm_test_inter, "PMPI_Comm_test_inter") && find(mpi.comm_get_parent, "PMPI_Comm_get_parent") &&
         find(mpi.comm_create_keyval, "PMPI_Comm_create_keyval") && find(mpi.comm_set_attr, "PMPI_Comm_set_attr") &&
         find(mpi.group_size, "PMPI_Group_size") && find(mpi.group_translate_ranks, "PMPI_Group_translate_ranks") &&
         find(mpi.group_free, "PMPI_Group_free") && find(mpi.type_size, "PMPI_Type_size") &&
         find(mpi.test_cancelled, "PMPI_Test_cancelled") && find(mpi.error_class, "PMPI_Error_class") &&
         find(mpi.query_thread, "PMPI_Query_thread") && find(mpi.get_library_version, "PMPI_Get_library_version");
}

// "MPICH Version:\t4.0.2\n..." becomes "MPICH Version: 4.0.2"; "Open MPI v4.1.4, package: ..." ends at its comma.
void read_version(char* version, size_t capacity) {
  static char text[8192 + 1];
  int length = 0;
  mpi.get_library_version(text, &length);
  size_t used = 0;
  for (const char* c = text; *c && *c != '\n' && *c != ',' && used + 1 < capacity; ++c) {
    const bool blank = *c == ' ' || *c == '\t';
    if (!blank || (used > 0 && version[used - 1] != ' ')) version[used++] = blank ? ' ' : *c;
  }
}

}  // namespace

bool recognise_mpi(char* version, size_t capacity) {
  if (!find_queries()) return false;
  // A layer that translates between ABIs reports the version of the library below it, so go by symbols instead.
  int major = -1;
  int minor = -1;
  if (void* query = function_of_mpi("PMPI_Abi_get_version"))
    reinterpret_cast<int (*)(int*, int*)>(query)(&major, &minor);
  if (major == 1) {
    abi = standard_abi;
  } else if (major < 0 && function_of_mpi("ompi_mpi_finalize")) {
    abi = open_mpi_abi();
  } else if (major < 0 && function_of_mpi("MPIR_Dup_fn")) {
    abi = mpich_abi;
  }
  if (!abi.world) return false;
  read_version(version, capacity);
  return true;
}

}  // namespace hangdog::recorder
