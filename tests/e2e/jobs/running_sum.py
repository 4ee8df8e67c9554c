"""Sums the numbers in the files that appear in FOLDER/in, until it is killed.

The sum is streaming state, checkpointed in FOLDER/checkpoint.
"""

import sys

from pyspark.sql import DataFrame, SparkSession


def report(batch: DataFrame, _batch_id: int) -> None:
    (row,) = batch.collect()
    print(f"rows={row.rows} sum={row.total}", flush=True)


folder = sys.argv[1]
spark = SparkSession.builder.appName("running sum").getOrCreate()
numbers = spark.readStream.schema("number LONG").csv(f"{folder}/in")
(
    numbers.selectExpr("count(*) AS rows", "sum(number) AS total")
    .writeStream.outputMode("complete")
    .option("checkpointLocation", f"{folder}/checkpoint")
    .trigger(processingTime="200 milliseconds")
    .foreachBatch(report)
    .start()
    .awaitTermination()
)
