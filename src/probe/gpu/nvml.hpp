// The few parts of NVIDIA's management library that hangdog uses, declared here so that it builds and runs without
// CUDA. A test holds them against NVIDIA's own header.
#pragma once

#include <optional>

namespace hangdog::probe::nvml {

enum class Result : int {
  success = 0,
  not_supported = 3,
  no_permission = 4,
  driver_not_loaded = 9,
  gpu_is_lost = 15,
  reset_required = 16,
  version_mismatch = 18,
  unknown = 999,
};

using Device = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;

enum class ErrorType : int { uncorrected = 1 };
enum class ErrorSpan : int { since_driver_load = 0 };

inline constexpr unsigned long long xid_events = 8;
// Reasons for lower clocks. A cap on power is left out, since a healthy GPU runs into that under full load.
inline constexpr unsigned long long hardware_slowdown = 0x8;
inline constexpr unsigned long long software_thermal_slowdown = 0x20;
inline constexpr unsigned long long hardware_thermal_slowdown = 0x40;
inline constexpr unsigned long long power_brake_slowdown = 0x80;
inline constexpr unsigned name_size = 96;

struct Pci {
  char short_address[16];
  unsigned numbers[5];
  char address[32];
};

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

struct Process {
  unsigned pid;
  unsigned long long memory;
  unsigned instances[2];
};

// Of the first version of the list.
struct OldProcess {
  unsigned pid;
  unsigned long long memory;
};

struct Event {
  Device device;
  unsigned long long type;
  unsigned long long data;
  unsigned instances[2];
};

// Our name, the library's, and the parameters.
#define HANGDOG_NVML_CALLS(CALL)                                                                      \
  CALL(init, nvmlInit_v2, ())                                                                         \
  CALL(count, nvmlDeviceGetCount_v2, (unsigned*))                                                     \
  CALL(device, nvmlDeviceGetHandleByIndex_v2, (unsigned, Device*))                                    \
  CALL(name, nvmlDeviceGetName, (Device, char*, unsigned))                                            \
  CALL(pci, nvmlDeviceGetPciInfo_v3, (Device, Pci*))                                                  \
  CALL(utilization, nvmlDeviceGetUtilizationRates, (Device, Utilization*))                            \
  CALL(milliwatts, nvmlDeviceGetPowerUsage, (Device, unsigned*))                                      \
  CALL(milliwatts_limit, nvmlDeviceGetEnforcedPowerLimit, (Device, unsigned*))                        \
  CALL(slowdowns, nvmlDeviceGetCurrentClocksThrottleReasons, (Device, unsigned long long*))           \
  CALL(memory, nvmlDeviceGetMemoryInfo, (Device, Memory*))                                            \
  CALL(errors, nvmlDeviceGetTotalEccErrors, (Device, ErrorType, ErrorSpan, unsigned long long*))      \
  CALL(processes, nvmlDeviceGetComputeRunningProcesses_v3, (Device, unsigned*, Process*))             \
  CALL(processes_before_r510, nvmlDeviceGetComputeRunningProcesses_v2, (Device, unsigned*, Process*)) \
  CALL(processes_before_r450, nvmlDeviceGetComputeRunningProcesses, (Device, unsigned*, OldProcess*)) \
  CALL(make_event_set, nvmlEventSetCreate, (EventSet*))                                               \
  CALL(subscribe, nvmlDeviceRegisterEvents, (Device, unsigned long long, EventSet))                   \
  CALL(next_event, nvmlEventSetWait_v2, (EventSet, Event*, unsigned))

// A call that the installed driver lacks answers "not supported".
struct Library {
#define HANGDOG_NVML_MEMBER(ours, theirs, parameters) Result(*ours) parameters;  // NOLINT(bugprone-macro-parentheses)
  HANGDOG_NVML_CALLS(HANGDOG_NVML_MEMBER)
#undef HANGDOG_NVML_MEMBER
};

// Nothing where no driver is installed. This and every call can block for good.
std::optional<Library> load();

}  // namespace hangdog::probe::nvml
