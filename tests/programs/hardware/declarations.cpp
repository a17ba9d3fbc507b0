// Compiles only if hangdog's declarations of NVML agree with NVIDIA's header.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "probe/gpu/nvml.hpp"

namespace ours = hangdog::probe::nvml;

// NVIDIA's type for each of ours.
template <typename T>
struct Theirs {
  using Type = T;
};
template <typename T>
struct Theirs<T*> {
  using Type = typename Theirs<T>::Type*;
};
template <typename Result, typename... Parameters>
struct Theirs<Result(Parameters...)> {
  using Type = typename Theirs<Result>::Type(typename Theirs<Parameters>::Type...);
};
#define SAME(our_type, their_type) \
  template <>                      \
  struct Theirs<ours::our_type> {  \
    using Type = their_type;       \
  };                               \
  static_assert(sizeof(ours::our_type) == sizeof(their_type))
SAME(Result, nvmlReturn_t);
SAME(ErrorType, nvmlMemoryErrorType_t);
SAME(ErrorSpan, nvmlEccCounterType_t);
SAME(Device, nvmlDevice_t);
SAME(EventSet, nvmlEventSet_t);
SAME(Pci, nvmlPciInfo_t);
SAME(Utilization, nvmlUtilization_t);
SAME(Memory, nvmlMemory_t);
SAME(Process, nvmlProcessInfo_t);
SAME(OldProcess, nvmlProcessInfo_v1_t);
SAME(Event, nvmlEventData_t);

// Only the older name of the call for clocks is in every driver.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define SAME_CALL(our_name, their_name, parameters) \
  static_assert(std::is_same_v<Theirs<decltype(ours::Library::our_name)>::Type, decltype(&their_name)>);
HANGDOG_NVML_CALLS(SAME_CALL)

#define SAME_MEMBER(type, our_name, their_name)                                                     \
  static_assert(offsetof(ours::type, our_name) == offsetof(Theirs<ours::type>::Type, their_name) && \
                sizeof(ours::type::our_name) == sizeof(Theirs<ours::type>::Type::their_name))
SAME_MEMBER(Pci, address, busId);
SAME_MEMBER(Utilization, gpu, gpu);
SAME_MEMBER(Utilization, memory, memory);
SAME_MEMBER(Memory, total, total);
SAME_MEMBER(Memory, used, used);
SAME_MEMBER(Process, pid, pid);
SAME_MEMBER(Event, device, device);  // NOLINT(bugprone-sizeof-expression): a handle is a pointer
SAME_MEMBER(Event, type, eventType);
SAME_MEMBER(Event, data, eventData);

#define SAME_VALUE(our_name, their_name) static_assert(static_cast<long>(ours::our_name) == their_name)
SAME_VALUE(Result::success, NVML_SUCCESS);
SAME_VALUE(Result::not_supported, NVML_ERROR_NOT_SUPPORTED);
SAME_VALUE(Result::no_permission, NVML_ERROR_NO_PERMISSION);
SAME_VALUE(Result::driver_not_loaded, NVML_ERROR_DRIVER_NOT_LOADED);
SAME_VALUE(Result::gpu_is_lost, NVML_ERROR_GPU_IS_LOST);
SAME_VALUE(Result::reset_required, NVML_ERROR_RESET_REQUIRED);
SAME_VALUE(Result::version_mismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME_VALUE(Result::unknown, NVML_ERROR_UNKNOWN);
SAME_VALUE(ErrorType::uncorrected, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
SAME_VALUE(ErrorSpan::since_driver_load, NVML_VOLATILE_ECC);
SAME_VALUE(xid_events, nvmlEventTypeXidCriticalError);
SAME_VALUE(name_size, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
SAME_VALUE(hardware_slowdown, nvmlClocksThrottleReasonHwSlowdown);
SAME_VALUE(software_thermal_slowdown, nvmlClocksThrottleReasonSwThermalSlowdown);
SAME_VALUE(hardware_thermal_slowdown, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME_VALUE(power_brake_slowdown, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
