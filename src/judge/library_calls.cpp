#include "judge/library_calls.hpp"

#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

// The outermost, since NetCDF calls HDF5.
std::string library_call_of(const model::Stack& stack) {
  const auto call = std::find_if(stack.frames.rbegin(), stack.frames.rend(), [](const model::Frame& frame) {
    return !frame.place.function.empty() && model::starts_with_any(model::base_name(frame.module.path),
                                                                   {"libhdf5", "libnetcdf", "libpnetcdf", "libpetsc"});
  });
  return call == stack.frames.rend() ? "" : call->place.function;
}

}  // namespace

std::optional<Observation> runtimes_lock_of(const ThreadView& thread) {
  if (thread.stack == nullptr) return std::nullopt;
  const model::Stack& stack = **thread.stack;
  const auto calls = [&](std::initializer_list<std::string_view> names) { return model::has_frame(stack, names); };
  const auto in_fortran_io = [](const model::Frame& frame) {
    return model::starts_with_any(model::base_name(frame.module.path), {"libgfortran", "libifcore"});
  };
  if (thread.waits_in(model::WaitKind::mutex) && thread.wait().owner == thread.snapshot->tid &&
      std::ranges::any_of(stack.frames, in_fortran_io))
    return Observation{"fortran-io-twice", {{"where", place_of(thread)}}};
  if (calls({"GOMP_critical", "__kmpc_critical"}))
    return Observation{"in-openmp-critical", {{"where", place_of(thread)}}};
  if (calls({"omp_set_lock", "omp_set_nest_lock"})) return Observation{"in-openmp-lock", {{"where", place_of(thread)}}};
  if (waits_for_an_openmp_mutex(thread)) return Observation{"in-openmp-mutex", {{"where", place_of(thread)}}};
  if (calls({"pthread_rwlock_"})) return Observation{"in-read-write-lock", {{"where", place_of(thread)}}};
  if (calls({"std::__atomic_futex_unsigned_base"})) return Observation{"in-std-future", {{"where", place_of(thread)}}};
  if (calls({"std::mutex::lock"})) return Observation{"in-std-mutex", {{"where", place_of(thread)}}};
  // Events, queues and joins wait on such a lock too, but from a line of Python's own library.
  const auto python = std::ranges::find_if(stack.frames, &model::Frame::python);
  if (python != stack.frames.end() && model::is_users_python(*python) &&
      std::any_of(stack.frames.begin(), python, [](const model::Frame& frame) {
        return model::starts_with_any(frame.place.function, {"PyThread_acquire_lock_timed", "_PyMutex_LockTimed"});
      }))
    return Observation{"in-python-lock", {{"where", place_of(thread)}}};
  return std::nullopt;
}

void name_the_library_call(model::Verdict& verdict) {
  const auto& groups = verdict.groups;
  const auto many = std::ranges::find(groups, false, &model::Group::culprit);
  const auto few = std::ranges::find(groups, true, &model::Group::culprit);
  if (verdict.cause != model::Cause::collective_mismatch || many == groups.end() || few == groups.end()) return;
  const std::string call = library_call_of(*many->stack);
  const std::string other_call = library_call_of(*few->stack);
  if (call == other_call) return;
  if (call.empty()) {
    verdict.observations[0] = {"library-call-made-alone", {{"few", verdict.culprits.ranks}, {"call", other_call}}};
    return;
  }
  verdict.observations[0] = {"library-call-skipped",
                             {{"waiting", many->ranks},
                              {"call", call},
                              {"few", verdict.culprits.ranks},
                              {"other_call", other_call},
                              {"hdf5", model::is_one_of(call, {"H5Dwrite", "H5Dread"})}}};
}

void name_the_runtimes_lock(const Diagnosis& diagnosis, model::Verdict& verdict) {
  if (verdict.cause != model::Cause::lock) return;
  for (const ThreadView* thread : diagnosis.blamed) {
    if (const auto lock = runtimes_lock_of(*thread)) return verdict.add(*lock);
  }
}

}  // namespace hangdog::judge
