# shellcheck shell=bash
# Completes the flags of Shakedown's programs, from their own --help. For zsh, load bashcompinit first.

_shakedown() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} help choices
  help=$("${COMP_WORDS[0]}" --help 2>/dev/null)
  if [[ $word == -* ]]; then
    choices=$(grep -E '^ {2,10}-' <<<"$help" | cut -c 1-32 | grep -oE -- '--[a-z0-9_-]+')
  elif [[ $before =~ ^--[a-z0-9_-]+$ ]]; then
    # A value that is given as nccl|mpi.
    choices=$(sed -nE "s/^ +(-., ?)?$before ([a-z0-9|-]+\|[a-z0-9|-]+)( .*|\$)/\2/p" <<<"$help" | tr '|' ' ')
  fi
  mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}

complete -o default -F _shakedown analyze shakedown-accept nccl_matrix rdma_matrix node_check train_scaling soak_check storage_check
