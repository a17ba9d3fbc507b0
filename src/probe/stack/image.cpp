#include "probe/stack/image.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "sys/fd.hpp"

namespace hangdog::probe::stack {
namespace {

void start_libelf() { [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT); }

int python_minor_at(Elf* elf, const GElf_Sym& version) {
  GElf_Shdr section{};
  if (gelf_getshdr(elf_getscn(elf, version.st_shndx), &section) == nullptr) return 0;
  const Elf_Data* data =
      elf_getdata_rawchunk(elf, version.st_value - section.sh_addr + section.sh_offset, 4, ELF_T_WORD);
  return data == nullptr ? 0 : *static_cast<const uint32_t*>(data->d_buf) >> 16 & 0xff;
}

// Before 3.11 no symbol holds the version, but each release exports a function that the one before lacks.
int python_minor_introducing(std::string_view name) {
  constexpr std::pair<std::string_view, int> firsts[] = {
      {"_PyRuntime", 7}, {"PyConfig_Clear", 8}, {"PyCMethod_New", 9}, {"PyGC_Enable", 10}};
  for (const auto& first : firsts) {
    if (first.first == name) return first.second;
  }
  return 0;
}

std::optional<PythonMarks> find_python(Elf* elf) {
  PythonMarks marks;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(table, index, &symbol) != nullptr; ++index) {
      const char* text = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (text == nullptr || symbol.st_shndx == SHN_UNDEF) continue;
      const std::string_view name = text;
      if (name == "_PyRuntime") marks.runtime = symbol.st_value;
      const int minor = name == "Py_Version" ? python_minor_at(elf, symbol) : python_minor_introducing(name);
      marks.minor = std::max(marks.minor, minor);
    }
  }
  return marks.runtime == 0 ? std::nullopt : std::optional(marks);
}

std::optional<FrameRule> decode_rule(Dwarf_CFI* cfi, uint64_t address) {
  Dwarf_Frame* frame = nullptr;
  if (cfi == nullptr || dwarf_cfi_addrframe(cfi, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
  FrameRule rule;
  rule.return_register = dwarf_frame_info(frame, &rule.start, nullptr, &rule.signal);
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (rule.return_register >= Registers::count || dwarf_frame_cfa(frame, &operations, &count) != 0) return std::nullopt;
  rule.frame_address.assign(operations, operations + count);
  for (size_t number = 0; number < Registers::count; ++number) {
    Dwarf_Op room[3];
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0) continue;
    if (count > 0) rule.saved.emplace_back(number, Expression(operations, operations + count));
    const bool undefined = count == 0 && operations != nullptr;
    if (undefined && number == rule.return_register) rule.outermost = true;
  }
  return rule;
}

}  // namespace

// The file is read, not mapped: a mapping could block or raise SIGBUS at any later time.
std::shared_ptr<Image> Image::from_file(const std::string& path, const std::string& header, bool may_be_python) {
  start_libelf();
  const sys::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  std::string start(header.size(), '\0');
  if (pread(file.get(), start.data(), start.size(), 0) < 0 || start != header) return nullptr;
  auto image = std::make_shared<Image>();
  image->elf_.reset(elf_begin(file.get(), ELF_C_READ, nullptr));
  if (!image->index()) return nullptr;
  if (may_be_python) image->python_ = find_python(image->elf_.get());
  elf_cntl(image->elf_.get(), ELF_C_FDDONE);
  return image;
}

std::shared_ptr<Image> Image::from_memory(model::Pid pid, const MemoryMap& mappings) {
  constexpr uint64_t largest = uint64_t{128} << 20;
  start_libelf();
  auto image = std::make_shared<Image>();
  auto& bytes = image->bytes_;
  for (const Mapping& mapping : mappings) {
    if (!mapping.readable || mapping.writable || mapping.offset + mapping.size() > largest) continue;
    // Neighbouring segments share a page of the file, and the later copy may have been relocated.
    const uint64_t from = std::max<uint64_t>(mapping.offset, bytes.size());
    if (from >= mapping.offset + mapping.size()) continue;
    bytes.resize(mapping.offset + mapping.size());
    read_memory(pid, mapping.start + (from - mapping.offset), std::as_writable_bytes(std::span(bytes).subspan(from)));
  }
  Elf64_Ehdr header{};
  if (bytes.size() < sizeof header) return nullptr;
  std::memcpy(&header, bytes.data(), sizeof header);
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;  // the table of sections is not loaded
  std::memcpy(bytes.data(), &header, sizeof header);
  image->elf_.reset(elf_memory(bytes.data(), bytes.size()));
  return image->index() ? image : nullptr;
}

bool Image::index() {
  size_t count = 0;
  if (elf_getphdrnum(elf_.get(), &count) != 0 || gelf_getclass(elf_.get()) != ELFCLASS64) return false;
  for (size_t number = 0; number < count; ++number) {
    GElf_Phdr segment{};
    if (gelf_getphdr(elf_.get(), number, &segment) == nullptr) return false;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      code_.push_back({segment.p_offset, segment.p_filesz, segment.p_vaddr});
    }
  }
  const void* id = nullptr;
  const ssize_t length = dwelf_elf_gnu_build_id(elf_.get(), &id);
  for (ssize_t at = 0; at < length; ++at) build_id_ += fmt::format("{:02x}", static_cast<const uint8_t*>(id)[at]);
  cfi_.reset(dwarf_getcfi_elf(elf_.get()));
  return !code_.empty();
}

uint64_t Image::address_of(uint64_t file_offset) const {
  // A mapping starts on a page, and so a little before its segment.
  const auto found = std::find_if(code_.begin(), code_.end() - 1,
                                  [&](const Segment& segment) { return file_offset < segment.offset + segment.size; });
  return file_offset - found->offset + found->address;
}

const FrameRule* Image::rule_at(uint64_t address) {
  const std::lock_guard lock(mutex_);
  const auto [entry, fresh] = rules_.try_emplace(address);
  if (fresh) entry->second = decode_rule(cfi_.get(), address);
  return entry->second ? &*entry->second : nullptr;
}

}  // namespace hangdog::probe::stack
