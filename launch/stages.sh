# shellcheck shell=bash disable=SC2154 # accept and common.sh set the rest.
# Runs the stages of accept, from inside the run folder. No failure of one ends the script.

interrupted=false unfinished=0
trap 'interrupted=true' INT TERM HUP

# mpirun can ignore SIGTERM for good once a host has gone.
end_launcher() {
  kill -TERM -- "-$1" 2>/dev/null
  for _ in {1..50}; do
    kill -0 "$1" 2>/dev/null || break
    sleep 0.1
  done
  kill -KILL -- "-$1" 2>/dev/null
}

# supervised LOG COMMAND...: shows and keeps its output, and ends it if that stops. Even in a long case a program
# prints a line every two minutes.
supervised() {
  local log=$1 limit=${patience:-600} job seen size heard=$SECONDS alive=true
  touch "$log"
  seen=$(stat -c %s "$log")
  setsid "${@:2}" </dev/null >>"$log" 2>&1 {lock}<&- &
  job=$!
  while $alive; do
    sleep 0.2
    kill -0 "$job" 2>/dev/null || alive=false
    size=$(stat -c %s "$log")
    if ((size > seen)); then
      head -c "$size" "$log" | tail -c "+$((seen + 1))"
      seen=$size heard=$SECONDS
      # After the program's last line there is nothing left to wait for.
      [[ $(tail -n 1 "$log") != "Judge them with"* ]] || limit=$((limit < 45 ? limit : 45))
    elif $alive && { $interrupted || ((SECONDS - heard > limit)); }; then
      $interrupted || echo "accept: the launcher was silent for $limit s, and is ended" >>"$log"
      end_launcher "$job"
    fi
  done
  wait "$job" 2>/dev/null
}

preflight() {
  [[ ! -e snapshots/hosts.h5 ]] || return 0
  echo "== preflight"
  set_launch "$1"
  supervised snapshots/hosts.txt "${launch[@]}" "$bin_folder/node_check" --preflight -o snapshots/hosts.h5
}

# stage NAME PROGRAM RANKS_PER_NODE FLAG...
stage() {
  local name=$1 log=logs/$1.txt results=results/$1.h5 resume=() status=0
  if grep -qs '^Finished in ' "$log" && [[ -s $results ]]; then
    echo "== $name has finished"
    return
  fi
  if ! $interrupted; then
    echo "== $name"
    [[ ! -s $results ]] || resume=(--resume)
    set_launch "$3"
    printf '%q ' "${launch[@]}" "$2" "${@:4}" -o "$results" | sed 's/ $/\n/' >"configs/$name.command"
    supervised "$log" "${launch[@]}" "$bin_folder/$2" "${@:4}" "${resume[@]}" -o "$results"
    status=$?
  fi
  # A refusal would only be repeated, so it does not keep the folder open for the next call.
  grep -qs '^Finished in ' "$log" || ((status == 2)) || ((++unfinished))
  rm -f "results/$name.txt"
  # With no results there would be nothing to keep the verdict from passing without this stage.
  [[ -s $results ]] ||
    echo "Not measured by $name: $(grep -shE -m 1 "^($2|accept): " "$log" | sed "s/^$2: //" | grep . || echo "it was interrupted, or could not be launched")" >"results/$name.txt"
}
