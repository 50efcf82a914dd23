"""Real HDFS, Apache Hive, Spark Thrift Server and HBase, as processes on loopback ports.

`python -m tests.cluster.servers FOLDER` keeps the first three up, and prints the environment variables
that point the tests at them.
"""

import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from xml.sax.saxutils import escape

import psutil
import pytest

from honeyhouse import TransientError
from honeyhouse.profiles.hbase_table import HBaseTable
from tests.support import free_port, program, wait_for

POMS = {"hive": "pom.xml", "hive3": "hive3-pom.xml", "hbase": "hbase-pom.xml", "s3": "s3-pom.xml"}
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "honeyhouse"
S3_KEY = "dummy"
S3_SECRET = "dummy/secret+key"
# Without the last, AWS's clients would look for their region and keys at EC2's address.
S3_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": S3_KEY,
    "AWS_SECRET_ACCESS_KEY": S3_SECRET,
    "AWS_EC2_METADATA_DISABLED": "true",
}
_OPENED = "net util util.concurrent util.concurrent.atomic util.regex lang lang.invoke lang.reflect io nio math text time"
# Two cores are better spent on short queries than on compiling or collecting in parallel.
_JVM = [
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Djava.net.preferIPv4Stack=true",
    "-Dfile.encoding=UTF-8",
]


def jars(product="hive"):
    """The folder of a product's jars, which Maven fetches once."""
    pom = Path(__file__).with_name(POMS[product])
    folder = CACHE / f"{product}-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    if not folder.exists():
        fetching = folder.with_suffix(f".{os.getpid()}")
        command = [program("mvn"), "--batch-mode", "--quiet", "--file", pom, "dependency:copy-dependencies"]
        # These two shadow classes that Hive needs in another version.
        command += [f"-DoutputDirectory={fetching}", "-DexcludeArtifactIds=hadoop-client-api,slf4j-reload4j"]
        subprocess.run(command, check=True)
        fetching.rename(folder)
    return folder


def conda_program(package, name):
    """A program of a conda-forge package that is installed in the cache, or else on the PATH."""
    cached = CACHE / package / "bin" / name
    return program(str(cached) if cached.exists() else name)


def _java(folder, main, memory, product="hive"):
    opened = [f"java.base/java.{name}" for name in _OPENED.split()]
    opened += ["java.base/sun.nio.ch", "java.sql/java.sql"]
    java = [program("java"), *(f"--add-opens={name}=ALL-UNNAMED" for name in opened)]
    if product == "hive3":
        java = [program(str(CACHE / "java8/bin/java"))]
        # Hive 3.1 shifts the timestamps in its files by its JVM's zone.
        java.append("-Duser.timezone=Europe/Berlin")
    # hive-exec has its own copies of some libraries, which must win.
    path = [folder / "conf", *jars(product).glob("hive-exec-*.jar"), jars(product) / "*", jars("s3") / "*"]
    return [
        *java,
        f"-Xmx{memory}",
        f"-Dhive.log.dir={folder}/logs",
        "-Dhive.log.level=WARN",
        *_JVM,
        "-cp",
        os.pathsep.join(map(str, path)),
        main,
    ]


def configure(file, settings):
    file.parent.mkdir(parents=True, exist_ok=True)
    entries = (
        f"<property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in settings.items()
    )
    file.write_text(f"<configuration>\n{''.join(entries)}</configuration>\n")


class Process:
    """A server that is up once it listens on `port`. Its output is in `log`."""

    def __init__(self, command, log, port, **environment):
        self.command, self.log, self.port, self._environment = command, log, port, environment
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self.command,
                cwd=self.log.parent,
                env=os.environ | self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    @property
    def pid(self):
        return self._process.pid

    def wait(self):
        wait_for(self._listens, 240, what=f"the start of the server that writes {self.log}")
        return self

    def _listens(self):
        assert self._process.poll() is None, self.log.read_text(errors="replace")[-4000:]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    @contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def stop(self):
        if self._process.poll() is None:
            for child in psutil.Process(self._process.pid).children(recursive=True):
                child.kill()
            self._process.kill()
        self._process.wait()


def configure_hdfs(folder, settings):
    """Write the settings of a node of HDFS."""
    configure(
        folder / "conf/hdfs-site.xml",
        {
            "dfs.replication": 1,
            "hadoop.tmp.dir": folder,
            "dfs.namenode.safemode.min.datanodes": 1,
            "dfs.namenode.safemode.extension": 0,
            "dfs.namenode.edits.noeditlogchannelflush": "true",
            "dfs.datanode.hostname": "127.0.0.1",
            "dfs.datanode.address": "127.0.0.1:0",
            "dfs.datanode.ipc.address": "127.0.0.1:0",
            **settings,
        },
    )
    # Some of Hadoop reads only this file, and HDFS's own defaults would override it.
    shutil.copy(folder / "conf/hdfs-site.xml", folder / "conf/core-site.xml")
    # The nodes want their web pages, which are not in the jars. WebHDFS needs only the folders.
    for pages in ("hdfs", "datanode", "static"):
        (folder / "conf/webapps" / pages).mkdir(parents=True)


def name_node_command(folder):
    return _java(folder, "org.apache.hadoop.hdfs.server.namenode.NameNode", "512m")


def data_node_command(folder):
    return _java(folder, "org.apache.hadoop.hdfs.server.datanode.DataNode", "512m")


def start_hdfs(stack, folder):
    """Returns the URL by which servers know it, and its WebHDFS URL."""
    import fsspec

    rpc, web, data = free_port(), free_port(), free_port()
    configure_hdfs(
        folder,
        {
            "fs.defaultFS": f"hdfs://127.0.0.1:{rpc}",
            "dfs.permissions.enabled": "false",
            "dfs.namenode.http-address": f"127.0.0.1:{web}",
            "dfs.datanode.http.address": f"127.0.0.1:{data}",
        },
    )
    name_node = name_node_command(folder)
    subprocess.run([*name_node, "-format", "-force"], check=True, capture_output=True)
    nodes = [
        Process(name_node, folder / "namenode.log", rpc),
        Process(data_node_command(folder), folder / "datanode.log", data),
    ]
    for node in nodes:
        stack.callback(node.stop)
    for node in nodes:
        node.wait()

    def is_writable():
        try:
            fsspec.filesystem("webhdfs", host="127.0.0.1", port=web).pipe_file("/ready", b"yes")
        except (OSError, RuntimeError):
            return False
        return True

    wait_for(is_writable, what="the end of HDFS's safe mode")
    return f"hdfs://127.0.0.1:{rpc}", f"webhdfs://127.0.0.1:{web}"


def hdfs_admin(folder, tool, *arguments):
    """Run one of HDFS's tools, with the settings in `folder`."""
    command = _java(folder, f"org.apache.hadoop.hdfs.tools.{tool}", "256m")
    done = subprocess.run([*command, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]


def start_hive(stack, folder, hdfs, settings=None, product="hive", hadoop=None):
    """HiveServer2, with its metastore and Tez in the same JVM.

    The product `hive3` is version 3.1. `settings` are Hive's own, and `hadoop` has Hadoop's.
    """
    port = free_port()
    on = "tez.local.mode tez.local.mode.without.network tez.runtime.optimize.local.fetch tez.ignore.lib.uris hive.rpc.query.plan datanucleus.schema.autoCreateAll"
    off = "hive.server2.enable.doAs hive.metastore.schema.verification hive.metastore.event.db.notification.api.auth hive.support.concurrency hive.auto.convert.join hive.stats.autogather hive.stats.column.autogather hive.scheduled.queries.executor.enabled hive.materializedview.rewriting hive.server2.logging.operation.enabled hive.async.log.enabled"
    configure(
        folder / "conf/core-site.xml",
        {
            "fs.defaultFS": hdfs,
            "dfs.replication": 1,
            "hadoop.tmp.dir": folder,
            # A session names the tests' own S3 server. No other is ever asked.
            "fs.s3a.endpoint": "http://127.0.0.1:1",
            "fs.s3a.endpoint.region": "us-east-1",
            "fs.s3a.path.style.access": "true",
            "fs.s3a.aws.credentials.provider": "com.amazonaws.auth.EnvironmentVariableCredentialsProvider",
            **(hadoop or {}),
        },
    )
    configure(
        folder / "conf/hive-site.xml",
        {
            **dict.fromkeys(on.split(), "true"),
            **dict.fromkeys(off.split(), "false"),
            "hive.server2.thrift.bind.host": "127.0.0.1",
            "hive.server2.thrift.port": port,
            "hive.server2.thrift.http.port": port,
            # One statement at a time, as in deploy/hive-site.xml.
            "hive.server2.async.exec.threads": 2,
            "hive.server2.webui.port": -1,
            "hive.server2.materializedviews.registry.impl": "DUMMY",
            "hive.notification.event.poll.interval": "0s",
            "hive.execution.engine": "tez",
            "hive.exec.scratchdir": f"file://{folder}/scratch",
            "hive.exec.local.scratchdir": folder / "local",
            "hive.downloaded.resources.dir": folder / "resources",
            "hive.querylog.location": folder / "queries",
            "hive.jar.directory": f"file://{folder}/jars",
            "hive.user.install.directory": f"file://{folder}/user",
            "hive.metastore.warehouse.dir": f"/hive/{port}",
            "mapreduce.framework.name": "local",
            "tez.runtime.io.sort.mb": 32,
            # Hive 3.1 would divide by Hadoop's default, which is -1.
            "hive.tez.container.size": 1024,
            "tez.counters.max": 10000,
            # Tez would spend most of a small job asleep.
            "tez.task.get-task.sleep.interval-ms.max": 10,
            "tez.task.am.heartbeat.interval-ms.max": 20,
            "tez.dag.status.pollinterval-ms": 50,
            **(settings or {}),
        },
    )
    server = Process(
        _java(folder, "org.apache.hive.service.server.HiveServer2", "3g", product),
        folder / "hive.log",
        port,
        **S3_ENVIRONMENT,
    )
    stack.callback(server.stop)
    return server.wait()


def start_hbase(stack, folder):
    """A standalone HBase, with ZooKeeper in the same JVM. Returns its Thrift server, which is another."""
    master = free_port()
    configure(
        folder / "conf/hbase-site.xml",
        {
            "hbase.rootdir": f"file://{folder}/data",
            "hbase.tmp.dir": folder / "tmp",
            "hadoop.tmp.dir": folder / "tmp",
            # A local disk cannot promise what HDFS does of a flush.
            "hbase.unsafe.stream.capability.enforce": "false",
            "hbase.wal.provider": "filesystem",
            "hbase.zookeeper.quorum": "127.0.0.1",
            "hbase.zookeeper.property.clientPort": free_port(),
            "hbase.master.hostname": "localhost",
            "hbase.master.ipc.address": "127.0.0.1",
            "hbase.master.port": master,
            "hbase.unsafe.regionserver.hostname": "localhost",
            "hbase.regionserver.ipc.address": "127.0.0.1",
            "hbase.regionserver.port": free_port(),
            "hbase.localcluster.assign.random.ports": "false",
            "hbase.master.info.port": -1,
            "hbase.regionserver.info.port": -1,
            "hbase.thrift.info.port": -1,
            "hbase.master.wait.on.regionservers.timeout": 100,
            "hbase.master.wait.on.regionservers.interval": 100,
        },
    )
    command = _java(folder, "org.apache.hadoop.hbase.master.HMaster", "1g", "hbase")
    server = Process([*command, "start"], folder / "master.log", master)
    stack.callback(server.stop)
    server.wait()
    thrift = start_hbase_thrift(stack, folder)

    def is_ready():
        try:
            HBaseTable(f"127.0.0.1:{thrift.port}", "ready").create()
        except TransientError:
            return False
        return True

    wait_for(is_ready, 240, what="the start of HBase's master")
    return thrift


def start_hbase_thrift(stack, folder, *options):
    port = free_port()
    command = _java(folder, "org.apache.hadoop.hbase.thrift.ThriftServer", "512m", "hbase")
    command += ["--bind", "127.0.0.1", "--port", str(port), "-threadpool", *options, "start"]
    thrift = Process(command, folder / f"thrift{port}.log", port)
    stack.callback(thrift.stop)
    return thrift.wait()


def spark_program(name):
    if not (package := find_spec("pyspark")):
        pytest.skip("pyspark is not installed")
    program("java")
    return Path(package.origin).parent / "bin" / name


def spark_environment(folder):
    return {
        "SPARK_HOME": str(spark_program("spark-submit").parents[1]),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(folder),
    }


def start_spark(stack, folder, hdfs, master="local[2]", settings=None):
    port = free_port()
    folder.mkdir(parents=True, exist_ok=True)
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": " ".join(_JVM),
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.warehouse.dir": f"{hdfs}/spark/{port}",
        "spark.hadoop.fs.defaultFS": hdfs,
        "spark.hadoop.dfs.replication": 1,
        **(settings or {}),
    }
    command = [spark_program("spark-submit"), "--master", master]
    command += [part for name, value in settings.items() for part in ("--conf", f"{name}={value}")]
    command += ["--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", "spark-internal"]
    for setting in ("hive.server2.thrift.bind.host=127.0.0.1", f"hive.server2.thrift.port={port}"):
        command += ["--hiveconf", setting]
    server = Process(command, folder / "spark.log", port, **spark_environment(folder))
    stack.callback(server.stop)
    return server.wait()


def raw_cursor(port):
    """A PyHive cursor with the server's own settings. Closing it ends its session."""
    from pyhive import hive

    connection = hive.connect("127.0.0.1", port, username="test")
    cursor = connection.cursor()
    cursor.close = connection.close
    return cursor


def main(folder):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    folder.mkdir(parents=True)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        hdfs, web = start_hdfs(stack, folder / "hdfs")
        print(f"export HONEYHOUSE_TEST_HDFS={hdfs} HONEYHOUSE_TEST_WEBHDFS={web}", flush=True)
        print(f"export HONEYHOUSE_TEST_HIVE_PORT={start_hive(stack, folder / 'hive', hdfs).port}", flush=True)
        print(
            f"export HONEYHOUSE_TEST_SPARK_PORT={start_spark(stack, folder / 'spark', hdfs).port}", flush=True
        )
        signal.pause()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
