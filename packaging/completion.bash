# Bash completion for infer. Commands, flags and choices all come from its --help.
# shellcheck shell=bash

_infer() {
  local program=${COMP_WORDS[0]/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]}
  local previous=${COMP_WORDS[COMP_CWORD - 1]} commands help choices='' command=()
  commands=$("$program" --help | sed -nE 's/^  infer ([a-z]+).*/\1/p')
  if ((COMP_CWORD > 1)) && grep -qxFe "${COMP_WORDS[1]}" <<<"$commands"; then
    command=("${COMP_WORDS[1]}")
  fi
  help=$("$program" "${command[@]}" --help)

  if [[ $word == -* ]]; then
    choices=$(sed -nE 's/^  (-.,)?(--[a-z-]+).*/\2/p' <<<"$help")
  elif [[ $previous =~ ^--[a-z-]+$ ]]; then
    choices=$(sed -nE "s/^  $previous ([a-z][^ ]*).*/\1/p" <<<"$help" | tr '|' '\n' | grep -v :)
  elif [[ $previous == cache ]]; then
    choices='list clear'
  elif [[ $previous == models ]]; then
    choices='list remove'
  elif ((COMP_CWORD == 1)); then
    choices=$commands
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
  # The first word may as well be a model. Wherever nothing matches, the shell offers files itself.
  if ((COMP_CWORD == 1 && ${#COMPREPLY[@]} > 0)); then
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
  fi
}

complete -o default -o filenames -F _infer infer
