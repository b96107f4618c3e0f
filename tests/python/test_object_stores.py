"""A job on three nodes works with S3, which here is moto on this machine."""

import io
import re
import sys

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import eventually

JOB = """
import os, signal, sys, threading
import boto3
from troupe import data

KILLED = sys.argv[1]

def die_in_mid_write(table):
    '''The worker of one block is killed once, when the first files are in the store.'''
    if 0 in table["n"].to_pylist() and not os.path.exists(KILLED):
        store = boto3.client("s3")
        def watch():
            while not store.list_objects_v2(Bucket="shop", Prefix="out/.troupe")["KeyCount"]:
                pass
            open(KILLED, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        threading.Thread(target=watch, daemon=True).start()
    return table

sales = data.read_parquet("s3://shop/sales").join(data.read_csv("s3://shop/the shops.csv"), on="shop")
sales = sales.map_batches(die_in_mid_write, batch_format="pyarrow")
sales.write_parquet("s3://shop/out", partition_cols=["region"])
print(data.read_parquet("s3://shop/out").filter(expr="region == 'r 1'").count())
data.range(3).write_csv("s3://shop/one.csv")
"""


@pytest.fixture
def store(machine):
    server = machine.spawn(sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0")
    url = eventually(lambda: re.search(r"http://127.0.0.1:\d+", server.stderr), "the server's address")[0]
    machine.environment |= {
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "*",
    }
    client = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=url,
        aws_access_key_id="test",
        aws_secret_access_key="test",
        config=boto3.session.Config(proxies={}),
    )
    client.create_bucket(Bucket="shop")
    return client


def test_a_job_joins_and_appends_partitions_despite_a_killed_worker(machine, store):
    for part in range(4):
        numbers = range(1000 * part, 1000 * (part + 1))
        pq.write_table(pa.table({"n": numbers, "shop": [n % 20 for n in numbers]}), file := io.BytesIO())
        store.put_object(Bucket="shop", Key=f"sales/{part}.parquet", Body=file.getvalue())
    store.put_object(
        Bucket="shop",
        Key="the shops.csv",
        Body="shop,region\n" + "".join(f"{n},r {n % 10}\n" for n in range(20)),
    )
    (machine.folder / "job.py").write_text(JOB)
    killed = machine.folder / "killed"
    machine.troupe("start", "--nodes", "3", "--cpus", "1")

    for times in (1, 2):
        assert (
            machine.troupe("submit", "--python", sys.executable, "job.py", killed, wait_limit=180).stdout
            == f"{400 * times}\n"
        )
    assert killed.exists()
    keys = [
        each["Key"]
        for each in store.list_objects_v2(Bucket="shop", Prefix="out/")["Contents"]
        if each["Size"]
    ]
    assert all(re.fullmatch(r"out/region=r%20\d/[\w-]+\.parquet", key) for key in keys)
    tables = [
        pq.read_table(io.BytesIO(store.get_object(Bucket="shop", Key=key)["Body"].read())) for key in keys
    ]
    assert sorted(pa.concat_tables(tables)["n"].to_pylist()) == sorted(2 * list(range(4000)))
    assert store.get_object(Bucket="shop", Key="one.csv")["Body"].read() == b"id\n0\n1\n2\n"
