# shellcheck shell=bash
# What accept and shakedown-run share: finding the programs, and starting them on the nodes.

launch_folder=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# In a source tree, and as installed under share/shakedown/launch.
for folder in "$launch_folder/../../../bin" "$launch_folder/../build/bin" "${SHAKEDOWN_BIN-}"; do
  [[ -x $folder/nccl_matrix ]] && bin_folder=$(cd "$folder" && pwd)
done

die() {
  echo "${0##*/}: $*" >&2
  exit 2
}

[[ -v bin_folder ]] || die "the programs are not built; run launch/build default, or set SHAKEDOWN_BIN to their folder"

# Where to run. With no hosts: the Slurm allocation, or else this machine.
hosts=()
launcher=${SHAKEDOWN_LAUNCHER:-mpirun}

in_allocation() { [[ -v SLURM_JOB_ID && ${#hosts[@]} == 0 ]]; }

count_nodes() {
  if in_allocation; then
    echo "${SLURM_JOB_NUM_NODES:-1}"
  else
    echo $((${#hosts[@]} > 0 ? ${#hosts[@]} : 1))
  fi
}

# set_launch RANKS_PER_NODE: sets the array `launch` to the command that starts so many on every node.
set_launch() {
  local nodes places
  nodes=$(count_nodes)
  case $launcher in
    srun)
      in_allocation || die "srun needs a Slurm allocation, and no list of hosts"
      launch=(srun --mpi=pmix --kill-on-bad-exit=1 --cpu-bind=none --nodes "$nodes" --ntasks $((nodes * $1))
              --ntasks-per-node "$1") ;;
    mpirun)
      launch=(mpirun --allow-run-as-root --oversubscribe --bind-to none --map-by "ppr:$1:node" -np $((nodes * $1)))
      if ! in_allocation; then
        ((${#hosts[@]})) || export OMPI_MCA_plm_rsh_agent=${OMPI_MCA_plm_rsh_agent:-false}
        places=$(printf "%s:$1," "${hosts[@]:-localhost}")
        launch+=(--host "${places%,}")
      fi
      [[ ! ${LD_LIBRARY_PATH-} ]] || launch+=(-x LD_LIBRARY_PATH) ;;
    *) die "the launcher is mpirun or srun, not '$launcher'" ;;
  esac
}
