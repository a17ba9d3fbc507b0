#include "recover/repeats/mend.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::recover {
namespace {

// A file in memory. What is changed there stays out of the file.
class PrivateView {
 public:
  explicit PrivateView(const std::string& path) {
    const sys::Fd file = sys::open_to_read(path);
    if (!file) sys::fail("cannot read it");
    size_ = lseek(file.get(), 0, SEEK_END);
    if (size_ == 0) return;
    void* bytes = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.get(), 0);
    if (bytes == MAP_FAILED) sys::fail("cannot read it");
    bytes_ = static_cast<char*>(bytes);
  }
  PrivateView(const PrivateView&) = delete;
  PrivateView& operator=(const PrivateView&) = delete;
  ~PrivateView() { munmap(bytes_, size_); }

  std::string_view text() const { return {bytes_, size_}; }
  // Puts `piece` right before byte `end`, and returns where it starts.
  size_t move_before(size_t end, std::string_view piece) {
    if (piece.data() + piece.size() != bytes_ + end)
      std::memmove(bytes_ + end - piece.size(), piece.data(), piece.size());
    return end - piece.size();
  }

 private:
  char* bytes_ = nullptr;
  size_t size_ = 0;
};

// Moves all that is to stay to the end of the view, and returns where it starts. It goes from the last seam to the
// first, so that the later side is always a finished run's.
size_t close_the_seams(PrivateView& view, const Patchwork& file, const LineFilter& is_ours) {
  const std::string_view text = view.text();
  const auto start_of = [&](size_t attempt) {
    return attempt == 0 ? file.from.value_or(0) : file.seams[attempt - 1].at;
  };
  size_t kept_from = file.seams.back().at;
  // The job has cut it back by itself.
  if (kept_from > text.size() || start_of(0) > start_of(1) || !std::ranges::is_sorted(file.seams, {}, &Seam::at))
    return start_of(0);
  for (size_t attempt = file.seams.size(); attempt-- > 0;) {
    const std::string_view earlier = text.substr(start_of(attempt), start_of(attempt + 1) - start_of(attempt));
    const std::string_view later = text.substr(kept_from);
    const Repeats repeats =
        find_repeats(earlier, later, {file.seams[attempt].start, !file.from && attempt == 0, is_ours});
    auto pieces = all_but(earlier, 0, repeats.in_earlier);
    // hangdog's own lines may stand amid the opening.
    std::string ours;
    for (const auto line : model::split(later.substr(0, is_ours ? repeats.opening : 0), '\n')) {
      if (!line.empty() && is_ours(line)) ours.append(line) += '\n';
    }
    kept_from = view.move_before(kept_from + repeats.opening, ours);
    for (; !pieces.empty(); pieces.pop_back()) kept_from = view.move_before(kept_from, pieces.back());
  }
  return kept_from;
}

}  // namespace

bool has_repeats(const Patchwork& file, const LineFilter& is_ours) {
  PrivateView view(file.path);
  return close_the_seams(view, file, is_ours) != file.from.value_or(0);
}

void take_out_repeats(const Patchwork& file, const std::string& copy, int descriptor, const LineFilter& is_ours) {
  PrivateView view(copy);
  const std::string_view kept = view.text().substr(close_the_seams(view, file, is_ours));
  // Another job may have appended to it since it was copied.
  const sys::Fd source = sys::open_to_read(file.path);
  lseek(source.get(), static_cast<off_t>(view.text().size()), SEEK_SET);
  const std::string latest = sys::read_all(source.get()).value_or("");
  const auto start = static_cast<off_t>(file.from.value_or(0));
  const bool is_cut = ftruncate(descriptor, start) == 0 && lseek(descriptor, start, SEEK_SET) == start;
  if (!is_cut || !sys::write_all(descriptor, kept) || !sys::write_all(descriptor, latest))
    sys::fail("cannot write to it, and its copy is " + copy);
}

}  // namespace hangdog::recover
