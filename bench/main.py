"""Runs the same scenarios on Kindling and on stock Spark, and prints a Markdown table."""

import argparse
import signal
import sys
import traceback

from churn import churn
from contenders import Contender, Kindling, Stock
from harness import Installation, Spark
from monitoring import MONITORING
from jvm_start import jvm, steady
from report import Figure, describe_machine, table
from scale import SCALE
from scenarios import FULL, QUICK, SCENARIOS as ONE_MASTER
from security import SECURITY
from several import SEVERAL_MASTERS
from shuffle import shuffle
from tour import tour
from web_ui import WEB_UI

SCENARIOS = ONE_MASTER | SCALE | SECURITY | SEVERAL_MASTERS | WEB_UI | MONITORING
SCENARIOS["shuffle"] = shuffle
SCENARIOS["jvm"] = jvm
SCENARIOS["tour"] = tour
USUAL = list(SCENARIOS)
SCENARIOS["churn"] = churn
SCENARIOS["steady"] = steady
CONTENDERS: dict[str, type[Contender]] = {"kindling": Kindling, "stock": Stock}


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:11} {scenario.__doc__}" for name, scenario in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        prog="bench/run.sh",
        description=__doc__,
        epilog=f"scenarios:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help="default: all but churn and steady"
    )
    parser.add_argument("--only", choices=CONTENDERS, help="measure one side only")
    parser.add_argument("--spark", choices=(3, 4), type=int, default=4, help="Spark's release")
    parser.add_argument("--quick", action="store_true", help="tiny counts, to see that it works")
    arguments = parser.parse_args()
    for name in set(arguments.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario is called {name!r}; there are {', '.join(SCENARIOS)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that clusters are closed
    spark = Spark.release(arguments.spark)
    figures: dict[str, list[Figure]] = {side: [] for side in CONTENDERS}
    failed = []
    for name in arguments.scenarios or USUAL:
        for side in [arguments.only] if arguments.only else CONTENDERS:
            print(f"{name} on {side}", file=sys.stderr)
            cluster = CONTENDERS[side](Installation.under_test(), spark)
            try:
                figures[side] += list(SCENARIOS[name](cluster, QUICK if arguments.quick else FULL))
                cluster.check_health()
            except Exception:
                failed.append(f"{name} on {side}")
                print(cluster.describe(), traceback.format_exc(), file=sys.stderr)
            finally:
                cluster.close()
    print(describe_machine(spark), table(figures["kindling"], figures["stock"]), sep="\n\n")
    if failed:
        print(f"failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
