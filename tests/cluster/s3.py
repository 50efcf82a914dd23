"""A real S3 server, MinIO, on a loopback port."""

from pyarrow.fs import S3FileSystem

from tests.cluster.servers import S3_KEY, S3_SECRET, Process, conda_program
from tests.support import free_port, wait_for

BUCKET = "warehouse"


def start_s3(stack, folder):
    """A server with one empty bucket."""
    port = free_port()
    address = f"127.0.0.1:{port}"
    command = [conda_program("minio-server", "minio"), "server", "--address", address]
    server = Process(
        [*command, "--certs-dir", folder / "certificates", folder / "data"],
        folder / "s3.log",
        port,
        MINIO_ROOT_USER=S3_KEY,
        MINIO_ROOT_PASSWORD=S3_SECRET,
        MINIO_BROWSER="off",
        MINIO_UPDATE="off",
    )
    stack.callback(server.stop)
    server.wait()
    client = S3FileSystem(endpoint_override=f"http://{address}", allow_bucket_creation=True)

    def has_bucket():
        try:
            client.create_dir(BUCKET)
        except OSError:
            return False
        return True

    wait_for(has_bucket, what="the start of the S3 server")
    return server


def on_s3(target, port):
    """A target like the given one, with its storage on the S3 server."""
    name = target["storage"].rpartition("/")[2]
    endpoint = f"http://127.0.0.1:{port}"
    return {
        "engine": f"{target['engine']}?fs.s3a.endpoint={endpoint}",
        "storage": f"s3://{BUCKET}/targets/{name}?endpoint_url={endpoint}",
    }
