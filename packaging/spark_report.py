"""Prints the `kernels` and `ranks` of `gpuscope report --json`, from a Parquet export of any size.

gpuscope export job/ --format parquet -o tables
spark-submit spark_report.py tables
"""

import argparse
import json

from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F

KERNELS = ["kernel", "communication"]
ACTIVITIES = {
    "compute": ["kernel", "fill", "draw"],
    "communication": ["communication"],
    "copy": ["copy", "map", "unmap", "migrate"],
}


def read(spark: SparkSession, export: str, table: str) -> DataFrame:
    # A rank that comes from the folders' names has whatever type Spark guesses for them.
    return spark.read.parquet(f"{export}/{table}").withColumn("rank", F.col("rank").cast("long"))


def is_instrumented() -> Column:
    return F.col("timing").eqNullSafe("instrumented")


def clean_duration() -> Column:
    return F.when(~is_instrumented(), F.col("duration_ns"))


def kernel_table(commands: DataFrame) -> DataFrame:
    launches = commands.where(F.col("kind").isin(KERNELS))
    name, ns = F.coalesce("name", F.lit("(unnamed kernel)")), F.col("ns")
    # Equal durations are counted first, so exact percentiles sort far fewer rows than there were launches.
    counted = launches.groupBy(name.alias("name"), clean_duration().alias("ns")).agg(
        F.count("*").alias("count"),
        F.count_if(is_instrumented()).alias("instrumented"),
        F.count_if(F.col("timing") == "host").alias("host_timed"),
        F.count(clean_duration()).alias("timed"),
    )
    kernel = Window.partitionBy("name")
    ranked = counted.withColumns(
        {"so_far": F.sum("timed").over(kernel.orderBy("ns")), "all": F.sum("timed").over(kernel)}
    )

    def nearest_rank(percent: int) -> Column:
        return F.min(F.when(F.col("so_far") * 100 >= F.col("all") * percent, ns))

    table = ranked.groupBy("name").agg(
        F.sum("count").alias("count"),
        F.sum("instrumented").alias("instrumented_count"),
        F.sum("host_timed").alias("host_timed_count"),
        F.sum("timed").alias("timed_count"),
        F.sum(ns * F.col("timed")).alias("total_ns"),
        nearest_rank(50).alias("p50_ns"),
        nearest_rank(99).alias("p99_ns"),
        F.max(ns).alias("max_ns"),
    )
    return table.withColumn("percentiles_exact", F.lit(True)).orderBy(F.desc("total_ns"), F.desc("count"), "name")


def rank_counts(commands: DataFrame) -> DataFrame:
    is_kernel, is_copy = F.col("kind").isin(KERNELS), F.col("kind") == "copy"
    return commands.groupBy("rank").agg(
        F.count_if(is_kernel).alias("kernels"),
        F.sum(F.when(is_kernel, clean_duration())).alias("kernel_ns"),
        F.count_if(is_copy).alias("copies"),
        F.sum(F.when(is_copy, F.col("bytes"))).alias("bytes"),
    )


def rank_times(commands: DataFrame) -> DataFrame:
    """Cuts each rank's time at every start and end, and adds up the pieces by what ran in them."""
    ends = F.inline(
        F.array(
            F.struct(F.col("start_ns").alias("time"), F.lit(1).alias("step")),
            F.struct(F.col("end_ns").alias("time"), F.lit(-1).alias("step")),
        )
    )
    edges = commands.where(F.col("end_ns").isNotNull()).select("rank", "kind", "timing", ends)
    in_order = Window.partitionBy("rank").orderBy("time")

    def runs(is_meant: Column) -> Column:
        return F.sum(F.when(is_meant, F.col("step")).otherwise(0)).over(in_order) > 0

    pieces = edges.select(
        "rank",
        F.coalesce(F.lead("time").over(in_order) - F.col("time"), F.lit(0)).alias("length"),
        runs(F.lit(True)).alias("busy"),
        runs(is_instrumented()).alias("instrumented"),
        *(runs(F.col("kind").isin(kinds)).alias(activity) for activity, kinds in ACTIVITIES.items()),
    )

    def time_of(condition: Column) -> Column:
        return F.sum(F.when(condition, F.col("length")).otherwise(0))

    busy, compute, communication, copy = (F.col(name) for name in ["busy", *ACTIVITIES])
    split = {
        "compute_ns": compute,
        "communication_ns": communication,
        "copy_ns": copy,
        "exposed_communication_ns": communication & ~compute,
        "exposed_copy_ns": copy & ~compute & ~communication,
        "overlap_ns": (compute & communication) | (copy & (compute | communication)),
    }
    instrumented_ns = time_of(F.col("instrumented"))
    # Work of another kind may hold any of the three, and an instrumented kernel's time is not the program's.
    is_known = (time_of(compute | communication | copy) == time_of(busy)) & (instrumented_ns == 0)
    return pieces.groupBy("rank").agg(
        F.sum("length").alias("span_ns"),
        time_of(busy).alias("busy_ns"),
        time_of(~busy).alias("idle_ns"),
        instrumented_ns.alias("instrumented_ns"),
        *(F.when(is_known, time_of(condition)).alias(name) for name, condition in split.items()),
    )


def rank_table(commands: DataFrame, processes: DataFrame) -> DataFrame:
    commands, processes = (table.where(F.col("rank").isNotNull()) for table in (commands, processes))
    firsts = processes.groupBy("rank").agg(*(F.min_by(name, "id").alias(name) for name in ("host", "pid")))
    counts = firsts.join(rank_counts(commands), "rank", "left").fillna(0, ["kernels", "copies"])
    transfer_bytes = F.when(F.col("copies") == 0, 0).otherwise(F.col("bytes"))
    counts = counts.withColumn("transfer_bytes", transfer_bytes).drop("copies", "bytes")
    return counts.join(rank_times(commands), "rank", "left").orderBy("rank")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("export", help="the folder that export wrote, at a path or URL that every worker can read")
    export = parser.parse_args().export
    with SparkSession.builder.appName("gpuscope report").getOrCreate() as spark:
        # Other layers show the same time again.
        commands = read(spark, export, "work").where(F.col("layer") == "command")
        tables = {
            "notes": spark.read.parquet(f"{export}/notes").select("kind", "message"),
            "kernels": kernel_table(commands),
            "ranks": rank_table(commands, read(spark, export, "processes")),
        }
        rows = {name: [row.asDict() for row in table.collect()] for name, table in tables.items()}
    print(json.dumps({"schema": 1, **rows}))


if __name__ == "__main__":
    main()
