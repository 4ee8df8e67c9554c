"""Fits a pyspark.ml pipeline to y = 2a - 3b + 5, saves it in the folder in its argument, and
predicts with the saved copy."""

import sys

import numpy
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import StandardScaler, VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.sql import SparkSession


def sample(seed: int) -> tuple[float, float, float]:
    """Runs on executors, so they need NumPy too."""
    a, b = numpy.random.default_rng(seed).uniform(-10, 10, size=2).tolist()
    return a, b, 2 * a - 3 * b + 5


saved = f"{sys.argv[1]}/model"
with SparkSession.builder.appName("regression").getOrCreate() as spark:
    samples = spark.sparkContext.range(200, numSlices=2).map(sample)
    pipeline = Pipeline(
        stages=[
            VectorAssembler(inputCols=["a", "b"], outputCol="raw"),
            StandardScaler(inputCol="raw", outputCol="features"),
            LinearRegression(labelCol="y"),
        ]
    )
    pipeline.fit(samples.toDF("a DOUBLE, b DOUBLE, y DOUBLE").cache()).save(saved)

    unseen = spark.sql("SELECT 100d AS a, 10d AS b")
    (row,) = PipelineModel.load(saved).transform(unseen).collect()
    print(f"spark={spark.version} prediction={row.prediction:.3f}")
