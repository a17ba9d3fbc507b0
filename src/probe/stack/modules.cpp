#include "probe/stack/modules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "model/text.hpp"
#include "probe/stack/memory.hpp"
#include "sys/file.hpp"

namespace hangdog::probe::stack {
namespace {

// A module that does not open in this time is on a dead mount.
constexpr sys::Seconds file_patience{1};
constexpr sys::Seconds patience_on_silent_device{0.05};

std::shared_ptr<Image> image_from_files(const ImageCache::Request& request) {
  const Mapping& first = request.mappings.front();
  std::vector<std::string> paths;
  if (request.is_program) paths.push_back(fmt::format("/proc/{}/exe", request.pid));
  if (!first.deleted) paths.insert(paths.end(), {fmt::format("/proc/{}/root{}", request.pid, first.path), first.path});
  const bool may_be_python = request.is_program || model::contains(model::base_name(first.path), "python");
  for (const auto& path : paths) {
    if (auto image = Image::from_file(path, request.header, may_be_python)) return image;
  }
  return nullptr;
}

// Never more than half of the time left, so that the look goes on without the file.
sys::Seconds time_to_wait(sys::Seconds wanted, sys::Instant deadline) {
  return std::max(std::min(wanted, (deadline - sys::now()) / 2), sys::Seconds(0));
}

}  // namespace

ImageCache::Answer ImageCache::load(const Request& request, Source source, sys::Instant deadline) {
  const Mapping& first = request.mappings.front();
  const Key key{first.device, first.inode, first.path, request.header, source};
  std::unique_lock lock(mutex_);
  if (!loads_.contains(key)) {
    std::packaged_task<std::shared_ptr<Image>()> task([request, source] {
      return source == Source::file ? image_from_files(request) : Image::from_memory(request.pid, request.mappings);
    });
    Load started{task.get_future(),
                 sys::now() + (silent_devices_.contains(first.device) ? patience_on_silent_device : file_patience)};
    if (!sys::start_thread([task = std::make_shared<decltype(task)>(std::move(task))] { (*task)(); })) return {};
    loads_[key] = std::move(started);
  }
  const Load load = loads_[key];
  lock.unlock();
  const bool ready =
      load.image.wait_for(time_to_wait(load.overdue - sys::now(), deadline)) == std::future_status::ready;
  lock.lock();
  if (!ready) {
    silent_devices_.insert(first.device);
    return {.silent = true};
  }
  if (source == Source::file) silent_devices_.erase(first.device);
  if (!load.image.get()) loads_.erase(key);  // it may only be that this process has ended
  return {load.image.get()};
}

ImageCache::Answer ImageCache::get(const Request& request, sys::Instant deadline) {
  Answer answer;
  if (request.mappings.front().inode != 0) answer = load(request, Source::file, deadline);
  if (!answer.image) answer.image = load(request, Source::memory, deadline).image;
  return answer;
}

Modules::Modules(ImageCache& cache, model::Pid pid, const MemoryMap& map, sys::Instant deadline)
    : cache_(cache),
      pid_(pid),
      map_(map),
      deadline_(deadline),
      program_(sys::read_link(fmt::format("/proc/{}/exe", pid)).value_or("")) {
  constexpr std::string_view deleted = " (deleted)";
  if (program_.ends_with(deleted)) program_.resize(program_.size() - deleted.size());
}

std::string Modules::read_mapped(const Mapping& mapping, uint64_t address, size_t size) {
  const auto read = [pid = pid_, address, size] {
    std::string bytes(size, '\0');
    bytes.resize(read_memory(pid, Remote{address}, std::as_writable_bytes(std::span(bytes))));
    return bytes;
  };
  if (mapping.inode == 0) return read();
  if (!pagemap_) pagemap_ = sys::open_to_read(fmt::format("/proc/{}/pagemap", pid_));
  const uint64_t last = address + size - 1;
  const bool in_one_page = last / getpagesize() == address / getpagesize();
  if (is_resident(pagemap_.get(), address) && (in_one_page || is_resident(pagemap_.get(), last))) return read();
  if (silent_devices_.contains(mapping.device)) return {};
  auto bytes = sys::within(time_to_wait(file_patience, deadline_), read);
  if (!bytes) silent_devices_.insert(mapping.device);
  return bytes.value_or("");
}

Image* Modules::image_of(const Mapping& mapping) {
  constexpr size_t header_size = 1024;  // linkers put the build id within it
  if (mapping.inode == 0 && mapping.path != "[vdso]") return nullptr;
  const auto [entry, fresh] = images_.try_emplace(&mapping);
  if (!fresh) return entry->second.get();
  ImageCache::Request request{.pid = pid_, .is_program = is_program(mapping)};
  std::copy_if(map_.begin(), map_.end(), std::back_inserter(request.mappings),
               [&](const Mapping& other) { return other.inode == mapping.inode && other.path == mapping.path; });
  const Mapping& first = request.mappings.front();
  if (first.offset == 0) request.header = read_mapped(first, value_of(first.start), header_size);
  if (!request.header.empty() && !request.header.starts_with(ELFMAG)) return nullptr;  // a compiler's scratch file
  const auto answer = cache_.get(request, deadline_);
  if (answer.silent) {
    silent_.insert(mapping.path);
    silent_devices_.insert(mapping.device);
  }
  entry->second = answer.image;
  return entry->second.get();
}

Modules::Located Modules::locate(uint64_t address) {
  const Mapping* mapping = mapping_at(map_, Remote{address});
  if (mapping == nullptr || !mapping->executable) return {};
  Image* image = image_of(*mapping);
  const uint64_t file_offset = address - value_of(mapping->start) + mapping->offset;
  return {mapping, image, image != nullptr ? image->address_of(file_offset) : file_offset};
}

std::optional<Code> Modules::code_at(uint64_t address) {
  const Mapping* mapping = mapping_at(map_, Remote{address});
  if (mapping == nullptr || !mapping->executable) return std::nullopt;
  const auto [entry, fresh] = code_.try_emplace(address);
  if (fresh) entry->second = read_mapped(*mapping, address, sizeof(Code));
  if (entry->second.size() != sizeof(Code)) return std::nullopt;
  Code code{};
  std::memcpy(code.data(), entry->second.data(), code.size());
  return code;
}

}  // namespace hangdog::probe::stack
