#!/usr/bin/env bash
# Runs spark-daemon.sh on every host in conf/workers or conf/slaves.

sbin=$(dirname "$(readlink -f "$0")")
first_argument=${1-}
# shellcheck source=sbin/lib/config-flag.sh
source "$sbin/lib/config-flag.sh"
# shellcheck source=sbin/lib/hosts.sh
source "$sbin/lib/hosts.sh"

(($# >= 3)) || die "Usage: spark-daemons.sh [--config DIR] start|stop|status CLASS INSTANCE [ARG...]"
[[ $first_argument != --config ]] || set -- --config "$SPARK_CONF_DIR" "$@"
read_hosts
script_on_hosts spark-daemon.sh "$@"
