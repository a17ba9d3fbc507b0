// Stands in for libnvidia-ml.so.1. NVIDIA's own header declares all that it defines.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include "stand_in.h"

enum { XIDS = 160 };
static char devices[GPUS];
static int subscribed[GPUS];

static int index_of(nvmlDevice_t device) { return (char*)device - devices; }

#define ANSWER_OR_FAIL(device, call)                                  \
  const int gpu = index_of(device);                                   \
  while (is(gpu, "mute") || is(gpu, "mute-on-" call)) usleep(100000); \
  if (is(gpu, "crashes")) abort();                                    \
  if (is(gpu, "lost")) return NVML_ERROR_GPU_IS_LOST;                 \
  if (is(gpu, "lacks-" call)) return NVML_ERROR_NOT_SUPPORTED

nvmlReturn_t nvmlInit_v2(void) {
  while (is(0, "mute-on-init")) usleep(100000);
  return is(0, "no-driver") ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = GPUS;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  *device = (nvmlDevice_t)&devices[index];
  if (is(index, "lost-unknown")) return NVML_ERROR_UNKNOWN;
  if (is(index, "of-another-job")) return NVML_ERROR_NO_PERMISSION;
  return is(index, "lost") ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned size) {
  ANSWER_OR_FAIL(device, "name");
  snprintf(name, size, "Stand-in");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  ANSWER_OR_FAIL(device, "address");
  snprintf(pci->busId, sizeof pci->busId, NVML_DEVICE_PCI_BUS_ID_FMT, 0, 0x3b + gpu, 0);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* use) {
  ANSWER_OR_FAIL(device, "use");
  *use = (nvmlUtilization_t){.gpu = is(gpu, "stuck") ? 100 : 0, .memory = is(gpu, "hot") ? 60 : 0};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
  ANSWER_OR_FAIL(device, "power");
  *milliwatts = is(gpu, "hot") ? 380000 : 70000;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned* milliwatts) {
  ANSWER_OR_FAIL(device, "limit");
  *milliwatts = 400000;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long* reasons) {
  ANSWER_OR_FAIL(device, "clocks");
  *reasons =
      (is(gpu, "overheated") ? nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown : 0) |
      (is(gpu, "hot") ? nvmlClocksThrottleReasonSwPowerCap : 0);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  ANSWER_OR_FAIL(device, "memory");
  *memory = (nvmlMemory_t){.total = 40000000000, .free = 30000000000, .used = 10000000000};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type, nvmlEccCounterType_t span,
                                         unsigned long long* errors) {
  ANSWER_OR_FAIL(device, "errors");
  *errors = type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED && span == NVML_VOLATILE_ECC ? 2 * is(gpu, "damaged") : 999;
  return NVML_SUCCESS;
}

// Each version of the list has the pid first in entries of its own size.
static nvmlReturn_t list_users(nvmlDevice_t device, unsigned* count, void* users, size_t entry) {
  ANSWER_OR_FAIL(device, "processes");
  char path[PATH_SIZE];
  FILE* list = fopen(gpu_file(path, gpu, "pids"), "r");
  unsigned found = 0;
  for (unsigned pid = 0; list && found < *count && fscanf(list, "%u", &pid) == 1;) {
    char process[PATH_SIZE];
    snprintf(process, sizeof process, "/proc/%u", pid);
    if (access(process, F_OK) == 0)
      *(nvmlProcessInfo_v1_t*)((char*)users + entry * found++) = (nvmlProcessInfo_v1_t){pid, 1 << 30};
  }
  if (list) fclose(list);
  *count = found;
  return NVML_SUCCESS;
}

// A driver that is too old for a call lacks it altogether, which hangdog takes for this answer.
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_t* users) {
  if (is(0, "r470") || is(0, "r418")) return NVML_ERROR_NOT_SUPPORTED;
  return list_users(device, count, users, sizeof *users + (is(0, "early-r535") ? sizeof(long long) : 0));
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_v2_t* users) {
  return is(0, "r418") ? NVML_ERROR_NOT_SUPPORTED : list_users(device, count, users, sizeof *users);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_v1_t* users) {
  return list_users(device, count, users, sizeof *users);
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) {
  *set = (nvmlEventSet_t)subscribed;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set) {
  ANSWER_OR_FAIL(device, "events");
  ((int*)set)[gpu] = (types & nvmlEventTypeXidCriticalError) != 0;
  return NVML_SUCCESS;
}

// Each event is told once.
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t* event, unsigned milliseconds) {
  static char told[GPUS][XIDS];
  for (int gpu = 0; gpu < GPUS; ++gpu) {
    for (int xid = 0; xid < XIDS && ((int*)set)[gpu]; ++xid) {
      char state[16];
      snprintf(state, sizeof state, "xid%d", xid);
      if (told[gpu][xid] || !is(gpu, state)) continue;
      told[gpu][xid] = 1;
      *event = (nvmlEventData_t){(nvmlDevice_t)&devices[gpu], nvmlEventTypeXidCriticalError, xid};
      return NVML_SUCCESS;
    }
  }
  usleep(milliseconds * 1000);
  return NVML_ERROR_TIMEOUT;
}
