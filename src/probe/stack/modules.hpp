// Finds the image behind an address. Each is loaded once for all processes, where the load can be left behind.
#pragma once

#include <future>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "probe/stack/image.hpp"
#include "sys/deadline.hpp"
#include "sys/fd.hpp"

namespace hangdog::probe::stack {

class ImageCache {
 public:
  struct Request {
    model::Pid pid = 0;
    MemoryMap mappings;  // of one file
    std::string header;  // its first bytes, which tell a rebuilt file from the old one; empty if unknown
    bool is_program = false;
  };
  struct Answer {
    std::shared_ptr<Image> image;
    bool silent = false;  // its file does not answer
  };
  Answer get(const Request& request, sys::Instant deadline);

 private:
  struct Load {
    std::shared_future<std::shared_ptr<Image>> image;
    sys::Instant overdue;
  };
  enum class Source { file, memory };
  using Key = std::tuple<uint64_t, uint64_t, std::string, std::string, Source>;  // device, inode, path, header

  Answer load(const Request& request, Source source, sys::Instant deadline);

  std::mutex mutex_;
  std::map<Key, Load> loads_;
  std::set<uint64_t> silent_devices_;
};

// The modules of one process, during one look.
class Modules {
 public:
  struct Located {
    const Mapping* mapping = nullptr;  // null if there is no code at that address
    Image* image = nullptr;
    uint64_t address = 0;  // as the file has it
  };

  Modules(ImageCache& cache, model::Pid pid, const MemoryMap& map, sys::Instant deadline);

  Located locate(uint64_t address);
  std::optional<Code> code_at(uint64_t address);
  bool is_program(const Mapping& mapping) const { return mapping.path == program_; }
  const MemoryMap& map() const { return map_; }
  const std::set<std::string>& silent_files() const { return silent_; }

 private:
  Image* image_of(const Mapping& mapping);
  std::string read_mapped(const Mapping& mapping, uint64_t address, size_t size);

  ImageCache& cache_;
  model::Pid pid_;
  const MemoryMap& map_;
  sys::Instant deadline_;
  std::string program_;
  std::map<const Mapping*, std::shared_ptr<Image>> images_;
  sys::Fd pagemap_;
  std::map<uint64_t, std::string> code_;
  std::set<std::string> silent_;
  std::set<uint64_t> silent_devices_;
};

}  // namespace hangdog::probe::stack
