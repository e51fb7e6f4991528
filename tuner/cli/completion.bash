# shellcheck shell=bash
# Completion for autotune. Commands, flags and names come from the program, so they are always its own.
_autotune() {
  local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices
  [[ $command == -* ]] && command=tune
  case $previous in
    --kernel) choices=$("$program" list 2>/dev/null | awk '/^$/ {exit} /^  / {print $1}') ;;
    --gpu) choices=$("$program" list 2>/dev/null | awk 'described {print $1} /for --gpu/ {described = 1}') ;;
    --build) choices=$("$program" show 2>/dev/null | grep -oE 'build [0-9a-f]{16}' | awk '{print $2}' | sort -u) ;;
    --cache) choices="warm cold" ;;
    --timer) choices="graph cupti" ;;
    *)
      if [[ $word == -* ]]; then
        choices=$("$program" "$command" --help 2>/dev/null | grep -E '^ +-' | grep -oE -- '--[a-z][a-z-]*' | sort -u)
      elif ((COMP_CWORD == 1)); then
        choices=$("$program" --help | awk '/^$/ {listed = 0} listed && /^  [a-z]/ {print $1} tolower($0) ~ /^subcommands/ {listed = 1}')
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}
complete -o default -F _autotune autotune
