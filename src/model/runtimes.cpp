#include "model/runtimes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::model {
namespace {

// Header and runtime sources that are compiled into the user's program.
bool is_borrowed_source(std::string_view file) {
  return contains_any(file, {"/include/c++/", "/usr/include/", "/sysdeps/", "/mpi4py/", "/lib/gcc/", "/lib/clang/"});
}

bool is_borrowed_function(std::string_view function) {
  return starts_with_any(function, {"std::", "__gnu_cxx::", "__gthread", "__libc_", "_gfortran_", "MPI_", "PMPI_",
                                    "MPI::", "pthread_", "__pthread_", "__lll_", "__futex_", "_IO_"}) ||
         is_one_of(function, {"_start", "clone", "clone3", "start_thread"});
}

// By a part of the path of the interpreter, or of a library that is written in its language or comes with it.
std::string_view language_in(std::string_view module_path) {
  constexpr std::pair<std::string_view, std::string_view> languages[] = {{"/libjulia", "Julia"},
                                                                         {"/lib/julia/", "Julia"},
                                                                         {"/julia/compiled/", "Julia"},
                                                                         {"/.julia/compiled/", "Julia"},
                                                                         {"/bin/julia", "Julia"},
                                                                         {"/R/lib/", "R"},
                                                                         {"/R/bin/", "R"},
                                                                         {"/R/library/", "R"},
                                                                         {"/R/modules/", "R"},
                                                                         {"/libjvm.", "Java"},
                                                                         {"/libjli.", "Java"},
                                                                         {"/libjava.", "Java"},
                                                                         {"/libnio.", "Java"},
                                                                         {"/bin/java", "Java"},
                                                                         {"/bin/perl", "Perl"},
                                                                         {"/libperl", "Perl"},
                                                                         {"/libruby", "Ruby"},
                                                                         {"/liboctinterp", "Octave"},
                                                                         {"/glnxa64/", "MATLAB"}};
  const auto* found =
      std::ranges::find_if(languages, [&](const auto& row) { return contains(module_path, row.first); });
  return found == std::end(languages) ? "" : found->second;
}

bool is_torch_generated(std::string_view file) { return contains_any(file, {"/torchinductor_", "<eval_with_key>"}); }

// 0 is the best claim to be the user's own code, and `no_claim` the worst.
constexpr int no_claim = 5;
int claim_of(const Frame& frame) {
  const Place& place = frame.place;
  if (frame.python) {
    if (contains_any(place.file, {"/site-packages/", "/dist-packages/"}))
      return contains(place.file, "/mpi4py/") ? 3 : 1;
    return contains(place.file, "/lib/python3") || place.file.starts_with("<frozen") || is_torch_generated(place.file)
               ? 3
               : 0;
  }
  if (library_of(frame) != Library::own || is_borrowed_source(place.file) || is_borrowed_function(place.function) ||
      !language_in(frame.module.path).empty()) {
    return no_claim;
  }
  const bool installed_library = starts_with_any(frame.module.path, {"/usr/lib", "/lib"}) ||
                                 starts_with_any(base_name(frame.module.path), {"libhdf5", "libnetcdf", "libpnetcdf"});
  return installed_library || place.line == 0 ? 4 : 2;
}

// The innermost Python frame but for those in which the standard library waits.
const Frame* python_caller(const std::vector<Frame>& frames) {
  const auto found = std::ranges::find_if(frames, [](const Frame& frame) {
    return frame.python && !is_one_of(base_name(frame.place.file), {"threading.py", "selectors.py"});
  });
  return found == frames.end() ? nullptr : &*found;
}

}  // namespace

Library library_of(std::string_view module_path) {
  const std::string_view name = base_name(module_path);
  if (name.starts_with("libhangdog")) return Library::recorder;
  // By whole names, since a user's own library may begin like one of these.
  const std::string_view stem = name.substr(0, name.find_first_of(".-"));
  if (name.empty() || starts_with_any(name, {"[", "ld-", "linux-vdso"}) ||
      is_one_of(stem, {"libc", "libm", "libmvec", "libpthread", "libdl", "librt", "libstdc++", "libc++", "libc++abi",
                       "libgcc_s", "libgfortran", "libifcore", "libifcoremt", "libffi", "libasan", "libtsan"})) {
    return Library::system;
  }
  if (is_one_of(stem, {"libmpi",
                       "libmpich",
                       "libmpifort",
                       "libmpicxx",
                       "libpmi",
                       "libpmi2",
                       "libpmix",
                       "libucs",
                       "libucp",
                       "libuct",
                       "libucm",
                       "libucc",
                       "libfabric",
                       "libpsm2",
                       "libpsm_infinipath",
                       "libibverbs",
                       "librdmacm",
                       "libmlx4",
                       "libmlx5",
                       "libhcoll",
                       "libevent_core",
                       "libevent_pthreads",
                       "libhwloc",
                       "libpals",
                       "libcxi",
                       "libxpmem"}) ||
      starts_with_any(name, {"libmpi_mpifh", "libmpi_usempi",
                             "libmpi_cxx",   "libmpi_abi",
                             "libmpi_cray",  "libmpi_gnu",
                             "libmpi_intel", "libmpi_nvidia",
                             "libmpi_ibm",   "libmpi_amd",
                             "libmpi_aocc",  "libmpi_gtl_",
                             "libmpi_ilp64", "libmpi_shm_heap_proxy",
                             "libmpich",     "libmpifort_",
                             "libopen-pal",  "libopen-rte",
                             "libmca_",      "libuct_",
                             "libucm_"}) ||
      contains(name, "-fi.so") || contains(module_path, "/mpi4py/MPI.") ||
      (name.starts_with("mca_") && name.ends_with(".so"))) {
    return Library::mpi;
  }
  if (is_one_of(stem, {"libgomp", "libomp", "libiomp5", "libnvomp", "libtbb"})) return Library::thread_pool;
  if (is_one_of(stem, {"libblis", "libblas", "liblapack"}) ||
      starts_with_any(name, {"libopenblas", "libscipy_openblas", "libmkl_"}))
    return Library::maths;
  if (is_one_of(stem, {"libcuda", "libcudart", "libnvidia", "libnccl", "librccl", "libamdhip64", "libhsa"}))
    return Library::gpu;
  if (starts_with_any(name, {"python", "libpython"}) || contains(module_path, "/lib-dynload/")) {
    return Library::interpreter;
  }
  return Library::own;
}

Library library_of(const Frame& frame) {
  const Library library = library_of(frame.module.path);
  if (library != Library::own || frame.place.line != 0) return library;
  // nvcc links the CUDA runtime into the program, without line numbers.
  const std::string_view name = frame.place.function;
  const bool cuda_call = name.size() > 4 && name.starts_with("cuda") && name[4] >= 'A' && name[4] <= 'Z';
  return cuda_call || starts_with_any(name, {"libcudart_static_", "__cudart", "cudart::"}) ? Library::gpu : library;
}

bool is_shell(std::string_view program) {
  std::string_view name = base_name(program);
  if (name.starts_with('-')) name.remove_prefix(1);  // a login shell
  return is_one_of(name, {"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh"});
}

bool is_idle_server(const Stack& stack) {
  const Frame* caller = python_caller(stack.frames);
  return caller != nullptr && caller->place.file.ends_with("/multiprocessing/forkserver.py") &&
         caller->place.function == "main";
}

Library starter_of(const Stack& stack) {
  if (!stack.python.empty()) return Library::interpreter;
  const auto outermost = std::find_if(stack.frames.rbegin(), stack.frames.rend(), [](const Frame& frame) {
    return frame.python || library_of(frame.module.path) != Library::system;
  });
  if (outermost == stack.frames.rend()) return Library::system;
  if (outermost->python) return Library::interpreter;
  // libevent starts no thread, and any program may use it. MPI calls it from a loop of its own, whose frame stays.
  return base_name(outermost->module.path).starts_with("libevent") ? Library::own : library_of(*outermost);
}

bool keeps_a_pool(Library library) { return library == Library::thread_pool || library == Library::maths; }

bool is_service_thread(const Stack& stack, bool waits_for_work) {
  if (!stack.python.empty()) {
    const Frame* caller = python_caller(stack.python);
    return caller != nullptr && caller->place.file.ends_with("/tqdm/_monitor.py");
  }
  if (!stack.complete) return false;
  const Library library = starter_of(stack);
  if (has_frame(stack, Library::own)) return false;
  // The user's code can leave a pool's thread without a frame of its own, by a tail call.
  if (keeps_a_pool(library)) {
    return waits_for_work || library_of(stack.frames[0].module.path) == Library::thread_pool;
  }
  return library == Library::mpi || library == Library::gpu;
}

std::string mpi_call_of(const Stack& stack) {
  std::string call;
  for (const Frame& frame : stack.frames) {
    std::string_view name = frame.place.function;
    if (frame.python) break;
    if (name.starts_with("PMPI")) name.remove_prefix(1);
    const bool standard = starts_with_any(name, {"MPI_", "MPIX_"}) && !name.ends_with("_") && !name.ends_with("f08");
    // A routine in capitals is the Fortran binding, which calls the one that we want.
    if (standard && std::any_of(name.begin(), name.end(), [](char c) { return c >= 'a' && c <= 'z'; })) {
      call = name;
    } else if (!call.empty() && library_of(frame.module.path) == Library::own && !frame.module.path.empty() &&
               stack.frames.front().module != frame.module) {
      break;
    }
  }
  return call;
}

bool in_runtime_idle_loop(const Stack& stack) {
  return has_frame(stack, {"CsdScheduleForever", "CsdScheduler", "CsdStillIdle", "CmiGetNonLocal", "CmiNotifyStillIdle",
                           "LrtsAdvanceCommunication", "CommunicationServer"}) &&
         !has_frame(stack, {"CmiHandleMessage", "CkDeliverMessage", "_processHandler"});
}

bool has_frame(const Stack& stack, std::initializer_list<std::string_view> function_parts) {
  return std::any_of(stack.frames.begin(), stack.frames.end(),
                     [&](const Frame& frame) { return contains_any(frame.place.function, function_parts); });
}

bool has_frame(const Stack& stack, Library library) {
  return std::any_of(stack.frames.begin(), stack.frames.end(),
                     [&](const Frame& frame) { return !frame.python && library_of(frame) == library; });
}

bool is_users_python(const Frame& frame) {
  // multiprocessing starts its workers with a line of its own, and a package's commands are such a line too.
  const bool only_starts =
      frame.place.function == "<module>" && (frame.place.file == "<string>" || contains(frame.place.file, "/bin/"));
  return frame.python && !only_starts && claim_of(frame) == 0;
}

bool has_users_frames(const Stack& stack) {
  const bool interpreted = std::ranges::any_of(stack.frames, &Frame::python) || !unread_language_of(stack).empty();
  return std::ranges::any_of(stack.frames, [&](const Frame& frame) {
    if (frame.python) return is_users_python(frame);
    const int claim = claim_of(frame);
    return claim == 2 || (claim == 4 && !interpreted && !contains(frame.module.path, ".so"));
  });
}

std::string_view unread_language_of(const Stack& stack) {
  if (std::ranges::any_of(stack.frames, &Frame::python)) return "";
  for (const Frame& frame : stack.frames) {
    if (const std::string_view language = language_in(frame.module.path); !language.empty()) return language;
    if (frame.place.function == "_PyEval_EvalFrameDefault") return "Python";
  }
  return "";
}

const Frame* own_frame(const Stack& stack) {
  const Frame* best = nullptr;
  int best_claim = no_claim;
  for (const Frame& frame : stack.frames) {
    if (const int claim = claim_of(frame); claim < best_claim) {
      best = &frame;
      best_claim = claim;
    }
  }
  // A library of the interpreter's, such as its event loop, is no place of the user's.
  if (best_claim == 4 && !is_one_of(unread_language_of(stack), {"", "Python"})) return nullptr;
  if (best_claim != 0) return best;
  // A script that only starts an installed package, as `pyfr` does, says nothing of where that stands.
  const bool only_starts = !is_users_python(*best);
  const auto in_package =
      std::find_if(stack.frames.begin(), stack.frames.end(), [](const Frame& frame) { return claim_of(frame) == 1; });
  return only_starts && in_package != stack.frames.end() ? &*in_package : best;
}

Place place_of(const Frame& frame) {
  Place place = frame.place;
  if (place.function.empty()) place.function = fmt::format("{}+{:#x}", base_name(frame.module.path), frame.offset);
  return place;
}

bool runs_python(const std::vector<std::string>& command) {
  return !command.empty() && base_name(command[0]).starts_with("python");
}

}  // namespace hangdog::model
