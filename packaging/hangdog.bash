# shellcheck shell=bash
# Completion for bash. The options come from each command's own --help.
_hangdog() {
  local word=${COMP_WORDS[COMP_CWORD]} choices='' index
  for ((index = 1; index < COMP_CWORD; index++)); do
    [[ ${COMP_WORDS[index]} == -- ]] && return
  done
  if ((COMP_CWORD == 1)); then
    choices='run why status explain history check --help --version'
  elif [[ $3 == --on-hang ]]; then
    choices='kill cancel report restart'
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE '^ {1,10}(-h, *)?--[a-z-]+' | grep -oE -- '--.*')
  elif [[ $3 == --user ]]; then
    choices=$(compgen -u -- "$word")
  elif [[ ${COMP_WORDS[1]} =~ ^(why|status)$ && $3 != --* ]]; then
    choices=$(squeue --noheader --user="$UID" --states=running --format=%i 2>/dev/null)
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _hangdog hangdog
