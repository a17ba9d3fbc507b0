// Just enough of the standard ABI for one rank whose operations all finish at once. Handles are few, so that threads
// are given the same ones.
#include <stdint.h>
#include <string.h>

typedef uintptr_t Handle;
enum { COMM_NULL = 0x100, REQUEST_NULL = 0x180, THREAD_MULTIPLE = 4096 };

static _Thread_local Handle copy;

#define GIVES(name, parameters, effect) \
  int name parameters {                 \
    effect;                             \
    return 0;                           \
  }

// clang-format off
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN
GIVES(PMPI_Abi_get_version, (int* major, int* minor), *major = 1)
GIVES(PMPI_Get_library_version, (char* text, int* length), strcpy(text, "Stand-in 1.0"))
GIVES(PMPI_Query_thread, (int* level), *level = THREAD_MULTIPLE)
GIVES(PMPI_Comm_rank, (Handle comm, int* rank), *rank = 0)
GIVES(PMPI_Comm_size, (Handle comm, int* size), *size = 1)
GIVES(PMPI_Comm_group, (Handle comm, Handle* group), *group = 1)
GIVES(PMPI_Comm_remote_group, (Handle comm, Handle* group), *group = 1)
GIVES(PMPI_Comm_test_inter, (Handle comm, int* inter), *inter = 0)
GIVES(PMPI_Comm_get_parent, (Handle* parent), *parent = COMM_NULL)
GIVES(PMPI_Comm_create_keyval, (void), return 1)
GIVES(PMPI_Comm_set_attr, (void), )
GIVES(PMPI_Group_size, (Handle group, int* size), *size = 1)
GIVES(PMPI_Group_translate_ranks, (Handle from, int count, const int* ranks, Handle to, int* out), *out = 0)
GIVES(PMPI_Group_free, (void), )
GIVES(PMPI_Type_size, (Handle type, int* size), *size = 8)
GIVES(PMPI_Test_cancelled, (void* status, int* flag), *flag = 0)
GIVES(PMPI_Error_class, (int code, int* kind), *kind = code)
GIVES(MPI_Init, (void), )
GIVES(MPI_Finalize, (void), )
GIVES(MPI_Type_free, (void), )
GIVES(MPI_Bcast, (void), )
GIVES(MPI_Comm_split, (Handle comm, int colour, int key, Handle* made), *made = (Handle)&copy)
GIVES(MPI_Comm_free, (Handle* comm), *comm = COMM_NULL)
GIVES(MPI_Isend, (void* data, int count, Handle type, int to, int tag, Handle comm, Handle* request), *request = 0x1000)
GIVES(MPI_Irecv, (void* data, int count, Handle type, int from, int tag, Handle comm, Handle* request), *request = 0x1001)
GIVES(MPI_Waitall, (int count, Handle* requests, void* statuses), if (statuses) memset(statuses, 0, 32 * count))
// NOLINTEND
// clang-format on
