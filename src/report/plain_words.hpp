// The shapes of words that people choose, as against those of tokens and passwords.
#pragma once

#include <string_view>

namespace hangdog::report {

// "512", "-1.5e-3", "64x64", "0-3,8", "01:30:00".
bool is_a_number(std::string_view word);
// "case17", "simpleFoam", "Fe2O3_300K", "sample_0001_R1.fastq.gz". Not "xK9mP2qR7", and not "me,mine".
bool is_a_plain_name(std::string_view word);
// The same, but it may be longer: of an option, or of a variable.
bool is_a_plain_label(std::string_view word);
// Whether it has only letters, digits and `_.+-`.
bool has_only_letters_of_names(std::string_view word);

}  // namespace hangdog::report
