# shellcheck shell=bash
# Starts, finds and stops the daemons of this machine. A daemon is named by a class and an instance
# number. Spark's Master and Worker classes mean Kindling's programs, and any other runs in a JVM.
#
# Pid files are written for other tools, and never believed. A daemon carries its own pid and the
# path of its pid file in $KINDLING_DAEMON, which no other process can match by accident.

# shellcheck source=sbin/spark-config.sh
source "${BASH_SOURCE[0]%/*}/../spark-config.sh"
set +o errexit +o nounset # spark-env.sh may have set them for itself

MASTER_CLASS=org.apache.spark.deploy.master.Master
WORKER_CLASS=org.apache.spark.deploy.worker.Worker
declare -A PROGRAMS=([$MASTER_CLASS]=kindling-master [$WORKER_CLASS]=kindling-worker)

PATIENCE_SECONDS=120 # for a daemon to start, or to stop
POLL_SECONDS=0.01    # between looks at one that is stopping
JVM_WATCH_SECONDS=3  # a JVM does not say when it is ready, so it is watched for this long

# A package's installation is not the place for logs and work, and neither is another user's.
KINDLING_DATA=$KINDLING_HOME
if [[ $KINDLING_HOME == /usr/lib/* || (! -w $KINDLING_HOME && ! -w $KINDLING_HOME/logs) ]]; then
  KINDLING_DATA=${XDG_STATE_HOME:-~/.local/state}/kindling
fi

export_path SPARK_LOG_DIR "$KINDLING_DATA/logs"
export_path SPARK_PID_DIR /tmp
export_path SPARK_WORKER_DIR "$KINDLING_DATA/work"
export SPARK_IDENT_STRING=${SPARK_IDENT_STRING:-${USER:-$(id -nu 2>/dev/null || echo $EUID)}}

# name_files CLASS INSTANCE: sets `pid_file` and `log_file`.
name_files() {
  pid_file=$SPARK_PID_DIR/spark-$SPARK_IDENT_STRING-$1-$2.pid
  log_file=$SPARK_LOG_DIR/spark-$SPARK_IDENT_STRING-$1-$2-$HOSTNAME.out
}

# read_variable PID NAME: sets `value` to the variable as that process was started with it.
read_variable() {
  local entries=() entry
  value=
  mapfile -d '' entries 2>/dev/null <"/proc/$1/environ"
  for entry in "${entries[@]}"; do
    [[ $entry != "$2="* ]] || value=${entry#*=}
  done
}

# find_daemons CLASS: sets the array `running` to the pid of each instance, by its number.
find_daemons() {
  local comm pid value instance pid_file log_file
  running=()
  while IFS= read -r comm; do
    pid=${comm//[^0-9]/}
    [[ -O /proc/$pid ]] || continue # anyone can set the mark, and a restart would copy their flags
    read_variable "$pid" KINDLING_DAEMON
    [[ $value =~ -([0-9]+)\.pid$ ]] || continue
    instance=${BASH_REMATCH[1]}
    name_files "$1" "$instance"
    [[ $value != "$pid:$pid_file" ]] || running[instance]=$pid
  done < <(grep -lsxE "${PROGRAMS[$1]:-java|bash|spark-class|spark-submit}" /proc/[0-9]*/comm)
}

# find_stock_daemon CLASS: Spark's scripts use the same `pid_file`, and cannot stop a daemon without
# it. Succeeds, and sets `stock`, if it names a live process of this class that they started.
find_stock_daemon() {
  stock=
  [[ -f $pid_file && -O $pid_file ]] && read -r -n 10 stock <"$pid_file"
  [[ $stock =~ ^[0-9]+$ && -O /proc/$stock ]] && grep -qsxzF -- "$1" "/proc/$stock/cmdline"
}

# remove_pid_file CLASS: once the daemon that these scripts started is gone.
remove_pid_file() {
  local stock
  if find_stock_daemon "$1"; then
    warn "Spark's own $1 runs as process $stock, and is left to Spark's scripts."
  else
    rm -f "$pid_file"
  fi
}

# command_for CLASS: sets the array `command` to what starts that class.
command_for() {
  if [[ ${PROGRAMS[$1]-} ]]; then
    command=("$KINDLING_HOME/bin/${PROGRAMS[$1]}")
    [[ -x ${command[0]} ]] || die "${command[0]} is missing. In a checkout, build it with:" \
      "cmake --preset release && cmake --build --preset release"
  else
    [[ ${SPARK_HOME-} ]] || die "set SPARK_HOME to the Spark installation that has $1"
    command=("$SPARK_HOME/bin/spark-class" "$1")
  fi
}

# usage_if_asked CLASS USAGE ARGUMENT...: as in Spark, a final -h asks for help, not for a host.
usage_if_asked() {
  [[ ${*: -1} == --help || ${*: -1} == -h ]] || return 0
  command_for "$1"
  warn "Usage: $2"
  "${command[@]}" --help >&2
  exit 1
}

rotate_log() {
  local number
  read_number SPARK_LOG_MAX_FILES 5 1 1000
  for (( ; number > 1; number--)); do
    [[ ! -f $log_file.$((number - 1)) ]] || mv -f "$log_file.$((number - 1))" "$log_file.$number"
  done
  [[ ! -f $log_file ]] || mv -f "$log_file" "$log_file.1"
}

make_writable_folder() {
  [[ -d ${!1} ]] || mkdir -p "${!1}"
  [[ -d ${!1} && -w ${!1} ]] || die "cannot write in ${!1}: set $1 to another folder"
}

# await_report CLASS DESCRIPTOR: sets `report` to the daemon's last word on its start. Fails if the
# daemon ended without one.
await_report() {
  local line status seconds=$PATIENCE_SECONDS
  [[ ${PROGRAMS[$1]-} ]] || seconds=$JVM_WATCH_SECONDS
  while true; do
    IFS= read -r -t "$seconds" -u "$2" line
    status=$?
    ((status <= 128)) || line=silent
    ((status != 1)) || return 1
    report=$line
    [[ $report == started ]] || return 0
  done
}

# start_daemon CLASS INSTANCE COMMAND...: returns when the daemon has started, and sets `report`.
# With SPARK_NO_DAEMONIZE this process becomes the daemon.
start_daemon() {
  local class=$1 instance=$2 pid_file log_file number pipe pid running stock
  shift 2
  name_files "$class" "$instance"
  find_daemons "$class"
  if [[ ${running[instance]-} ]]; then
    echo "$class running as process ${running[instance]}.  Stop it first."
    return 1
  fi
  read_number SPARK_NICENESS 0 -20 19
  ((number == 0)) || set -- nice -n "$number" "$@"
  [[ ! -v SPARK_NO_DAEMONIZE ]] || KINDLING_DAEMON=$BASHPID:$pid_file exec "$@"

  ! find_stock_daemon "$class" || die "Spark's own $class runs as process $stock." \
    "Stop it with Spark's scripts, or give Kindling another SPARK_PID_DIR."
  make_writable_folder SPARK_LOG_DIR
  make_writable_folder SPARK_PID_DIR
  rotate_log
  echo "starting $class, logging to $log_file"
  exec {pipe}< <(
    export KINDLING_DAEMON=$BASHPID:$pid_file KINDLING_READY_FD=3
    exec setsid "$@" 3>&1 >>"$log_file" 2>&1 </dev/null
  )
  pid=$!
  if ! await_report "$class" "$pipe"; then
    wait "$pid"
    warn "failed to launch: $* (exit status $?)"
    tail -n 10 "$log_file" | sed 's/^/  /' >&2
    die "full log in $log_file"
  fi
  exec {pipe}<&-
  # The folder may be /tmp, where another user could have left a link under this name.
  [[ ! -e $pid_file && ! -L $pid_file ]] || rm -f "$pid_file"
  (set -o noclobber && echo "$pid" >"$pid_file") || warn "cannot write $pid_file"
  if [[ $report == silent && ${PROGRAMS[$class]-} ]]; then
    die "$class (process $pid) is still not ready after $PATIENCE_SECONDS s: see $log_file"
  fi
}

# read_birth PID: sets `birth` to the process's start time, or to nothing once all of its threads
# have ended and so given up its ports and locks.
read_birth() {
  local stat='' fields
  read -r stat 2>/dev/null <"/proc/$1/stat"
  read -ra fields <<<"${stat##*) }"
  birth=${fields[19]-}
  [[ ${fields[0]-} != Z || ${fields[17]} -gt 1 ]] || birth=
}

# end_process SIGNAL PID: returns when the process is gone.
end_process() {
  local birth first deadline=$((SECONDS + PATIENCE_SECONDS))
  read_birth "$2"
  first=$birth
  [[ $first ]] || return 0
  kill -s "$1" "$2" || [[ ! -e /proc/$2 ]] || return 1
  while read_birth "$2" && [[ $birth == "$first" ]]; do
    ((SECONDS < deadline)) || die "process $2 still runs $PATIENCE_SECONDS s after SIG$1"
    sleep "$POLL_SECONDS"
  done
}

# await_jobs PID...: fails if any of these background jobs failed.
await_jobs() {
  local job status=0
  for job; do wait "$job" || status=1; done
  return $status
}

# stop_daemons CLASS [INSTANCE]: stops that instance, or all, and returns when they are gone.
stop_daemons() {
  local running instance pid_file log_file jobs=()
  find_daemons "$1"
  for instance in "${!running[@]}"; do
    [[ $instance == "${2:-$instance}" ]] || continue
    echo "stopping $1"
    name_files "$1" "$instance"
    { end_process TERM "${running[instance]}" && remove_pid_file "$1"; } &
    jobs+=($!)
  done
  if ((${#jobs[@]} == 0)); then
    echo "no $1 to stop"
    name_files "$1" "${2:-1}"
    remove_pid_file "$1"
  fi
  await_jobs "${jobs[@]}"
}

# decommission_workers INSTANCE|all
decommission_workers() {
  local running instance told=
  find_daemons $WORKER_CLASS
  for instance in "${!running[@]}"; do
    [[ $1 == all || $1 == "$instance" ]] || continue
    echo "decommissioning $WORKER_CLASS"
    kill -s PWR "${running[instance]}" || return
    told=yes
  done
  [[ $told ]] || echo "no $WORKER_CLASS to decommission"
}

# retire_workers: decommissions all, and returns when their work has ended and they have stopped.
retire_workers() {
  local running instance pid_file log_file jobs=() PATIENCE_SECONDS=$((1 << 40)) POLL_SECONDS=0.2
  find_daemons $WORKER_CLASS
  ((${#running[@]})) || echo "no $WORKER_CLASS to decommission"
  for instance in "${!running[@]}"; do
    echo "decommissioning $WORKER_CLASS, which stops when its work has ended"
    name_files $WORKER_CLASS "$instance"
    { end_process RTMIN "${running[instance]}" && remove_pid_file $WORKER_CLASS; } &
    jobs+=($!)
  done
  await_jobs "${jobs[@]}"
}

# start_master INSTANCE FLAG...: sets `master_url`.
start_master() {
  command_for $MASTER_CLASS
  start_daemon $MASTER_CLASS "$1" "${command[@]}" "${@:2}" || return
  master_url=${report#ready }
  echo "master ready at $master_url"
}

# choose_work_folder INSTANCE: no two workers may share one.
choose_work_folder() {
  (($1 == 1)) || SPARK_WORKER_DIR+=/instance-$1
}

# start_worker INSTANCE ARGUMENT...: a worker that finds no master yet keeps trying, which is a
# failure only if KINDLING_MUST_REGISTER is set.
start_worker() {
  command_for $WORKER_CLASS
  start_daemon $WORKER_CLASS "$1" "${command[@]}" "${@:2}" || return
  case $report in
    registered) echo "worker $1 registered" ;;
    refused*)
      warn "worker $1 was refused: ${report#refused }"
      warn "It keeps trying, and joins once it has the master's keys. List this host in conf/workers"
      warn "on the master and run start-all.sh there, or run there:"
      warn "  kindling keys create && kindling keys export | ssh $HOSTNAME $KINDLING_HOME/bin/kindling keys import"
      die "To go without keys, add this host to spark.kindling.trustedNetworks on the master."
      ;;
    *)
      warn "worker $1 has not registered, and keeps trying: ${report#waiting }"
      [[ -z ${KINDLING_MUST_REGISTER-} ]]
      ;;
  esac
}
