// The messages in which PyTorch says that it gave up waiting, and those that tell how large the job was.
#pragma once

#include <span>
#include <string_view>

namespace hangdog::logs {

enum class TorchNews {
  timed_out,   // in a collective
  desync,      // TORCH_NCCL_DESYNC_DEBUG names those that did not join
  failed,      // by a time-out or an error
  counts,      // of a rank that another's time-out made speak
  cut_off,     // it waited too, until a peer left
  rendezvous,  // it gave up before the group was formed
  job_size,
  nccl_error,
  torchrun,
  folded,
};

// Matched against text with no white space, so that it does not matter where a line was broken.
struct TorchPattern {
  TorchNews news;
  std::string_view key;         // a part of the message; its spaces count only in finding the first in a long file
  std::string_view expression;  // RE2's, in which spaces are ignored. torch_reader.cpp gives the groups their meaning
  std::string_view what;        // for a rendezvous: a clause with {who} and the names of groups
};

std::span<const TorchPattern> torch_patterns();

}  // namespace hangdog::logs
