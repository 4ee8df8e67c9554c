"""Writes two Parquet tables under the folder in its argument, reads them back and joins them."""

import sys

from pyspark.sql import SparkSession

folder = sys.argv[1]
with SparkSession.builder.appName("parquet join").getOrCreate() as spark:
    # Tables this small would otherwise be joined without a shuffle.
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)
    orders = spark.range(10_000).selectExpr("id % 100 AS customer", "id AS amount")
    orders.write.parquet(f"{folder}/orders")
    customers = spark.range(100).selectExpr("id AS customer", "id % 3 AS region")
    customers.write.partitionBy("region").parquet(f"{folder}/customers")

    totals = spark.sql(
        f"""SELECT region, sum(amount) AS total
            FROM parquet.`{folder}/orders` JOIN parquet.`{folder}/customers` USING (customer)
            GROUP BY region ORDER BY region"""
    )
    print(f"spark={spark.version} totals={[row.total for row in totals.collect()]}")
