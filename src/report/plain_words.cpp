#include "report/plain_words.hpp"

#include <re2/re2.h>

#include <string>

#include "model/text.hpp"

namespace hangdog::report {
namespace {

bool has_shape(std::string_view word, const RE2& shape) {
  return RE2::FullMatch(re2::StringPiece(word.data(), word.size()), shape);
}

// A piece is what stands between a name's separators.
bool is_a_regular_piece(std::string_view piece) {
  constexpr size_t longest_piece = 14;
  static const RE2 one_case(R"(\d*[a-z]*\d*|[a-z]+\d+[a-z]+\d*|\d*[A-Z]*\d*|[A-Z]+\d+[A-Z]+\d*)");
  static const RE2 joined_words(R"([A-Z]?[a-z]{2,}([A-Z][a-z]{2,}){0,3}[A-Z]{0,4})");
  // A longer one, such as Summer2024, is how people meet the rules for passwords.
  constexpr size_t longest_numbered_word = 8;
  static const RE2 numbered_word(R"(([A-Z][a-z]+|[a-z]{2,}[A-Z])\d+)");
  return piece.size() <= longest_piece && (has_shape(piece, one_case) || has_shape(piece, joined_words) ||
                                           (piece.size() <= longest_numbered_word && has_shape(piece, numbered_word)));
}

// One short piece may be anything, as a formula is.
bool has_plain_pieces(std::string_view word) {
  constexpr size_t longest_odd_piece = 5;
  if (!has_only_letters_of_names(word)) return false;
  int odd_pieces = 0;
  for (size_t start = 0, end = 0; start < word.size(); start = end + 1) {
    end = std::min(word.find_first_of("_.+-", start), word.size());
    if (is_a_regular_piece(word.substr(start, end - start))) continue;
    if (end - start > longest_odd_piece || ++odd_pieces > 1) return false;
  }
  return true;
}

}  // namespace

bool has_only_letters_of_names(std::string_view word) {
  static const RE2 letters(R"([\w.+-]*)");
  return has_shape(word, letters);
}

bool is_a_number(std::string_view word) {
  constexpr size_t longest_number = 64;
  static const RE2 numbers(R"([-+]?\.?\d{1,20}(([.,:x/-]|[,:eEdD][-+]?)\d{1,20})*[.%]?)");
  return word.size() <= longest_number && has_shape(word, numbers);
}

bool is_a_plain_name(std::string_view word) {
  constexpr size_t longest_name = 24;
  constexpr size_t longest_file_name = 48;
  static const RE2 file_name(R"(.*\.[a-z][a-z0-9]{0,4})");
  return word.size() <= (has_shape(word, file_name) ? longest_file_name : longest_name) && has_plain_pieces(word);
}

bool is_a_plain_label(std::string_view word) {
  constexpr size_t longest_label = 48;
  static const RE2 letters(R"([a-z_.-]{0,24}|[A-Z_]{0,24})");
  return has_shape(word, letters) || (word.size() <= longest_label && has_plain_pieces(word));
}

}  // namespace hangdog::report
