// The words for each kind of observation. In a text, braces stand for the observation's fields:
//
//   {who}  {Who}      its value; the same at the start of a sentence
//   {who:is|are}      by whether it is one or several
//   {path?a|b}        a if it is there, and neither empty nor false; else b, which may be left out
//   {count#rank}      "3 ranks" for a number, "ranks 0-2" for a set
//   {path$}           as it is typed in a command: quoted, as a host list, or as an option's duration
//   {count,}          with commas
//   {figure.1}        with so many decimals
//   {items+; }        joined by what follows the plus, rather than listed with "and"
//   {code@xid}        the entry "xid:CODE", or else "xid:", which {@xid} names alone
//
// Choices may hold fields in turn. A field that is itself an observation reads as that one's text.
// An observation with a field `runtime` takes the entry "KIND/RUNTIME", or else "KIND/", if there is one.
#pragma once

#include <span>
#include <string_view>

namespace hangdog::report {

// Where an entry's text goes, and how its advice stands to the rest.
enum class Role {
  summary,
  fact,
  phrase,  // part of another's text
  unseen,
  advice,
  first_advice,
  sole_advice,  // in place of all before it
};

struct Words {
  std::string_view kind;
  Role role;
  std::string_view text;
  std::string_view advice;  // a line for each piece
};

std::span<const Words> words_on_hardware();
std::span<const Words> words_on_jobs();
std::span<const Words> words_on_mpi();
std::span<const Words> words_on_node_health();
std::span<const Words> words_on_processes();
std::span<const Words> words_on_runtimes();
std::span<const Words> words_on_speed();
std::span<const Words> words_on_waits();

}  // namespace hangdog::report
