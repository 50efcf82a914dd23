"""An MIT KDC, and HDFS and Hive as a company secures them: Kerberos, HTTPS, and two NameNodes."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import trustme
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from honeyhouse.errors import TransientError
from honeyhouse.storage import open_volume
from tests.cluster import servers
from tests.support import free_port, program, wait_for

REALM = "HONEYHOUSE.TEST"
_STORE_PASSWORD = "dummy-password"


class Realm:
    """A KDC that knows the user `etl` and the servers. `patch` points the environment at it."""

    def __init__(self, stack, folder, patch):
        self.folder = folder
        self.keytab = folder / "all.keytab"
        port = free_port()
        (folder / "krb5.conf").write_text(
            f"""
[libdefaults]
  default_realm = {REALM}
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  qualify_shortname = ""
  udp_preference_limit = 1
[realms]
  {REALM} = {{
    kdc = 127.0.0.1:{port}
    kdc_listen = 127.0.0.1:{port}
    kdc_tcp_listen = 127.0.0.1:{port}
    database_name = {folder}/principals
    key_stash_file = {folder}/stash
  }}
"""
        )
        patch.setenv("KRB5_CONFIG", str(folder / "krb5.conf"))
        patch.setenv("KRB5_KDC_PROFILE", str(folder / "krb5.conf"))
        patch.setenv("KRB5CCNAME", f"FILE:{folder}/tickets")
        patch.setenv("JAVA_TOOL_OPTIONS", f"-Djava.security.krb5.conf={folder}/krb5.conf")
        _run("kdb5_util", "create", "-s", "-P", "dummy")
        for principal in ("etl", "hive/localhost", "hdfs/localhost", "HTTP/localhost"):
            _run("kadmin.local", "addprinc", "-randkey", principal)
            _run("kadmin.local", "ktadd", "-k", self.keytab, principal)
        self.kdc = servers.Process([program("krb5kdc"), "-n"], folder / "kdc.log", port)
        stack.callback(self.kdc.stop)
        self.kdc.wait()
        self.kinit("etl")
        self.keystore = _issue_certificate(folder)
        for variable in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"):
            patch.setenv(variable, str(folder / "authority.pem"))

    def kinit(self, principal):
        _run("kinit", "-k", "-t", self.keytab, principal)


def _run(name, *arguments):
    subprocess.run([program(name), *arguments], check=True, capture_output=True)


def _issue_certificate(folder):
    """Returns Java's store of a certificate for localhost."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    issued = authority.issue_cert("localhost")
    store = pkcs12.serialize_key_and_certificates(
        b"localhost",
        serialization.load_pem_private_key(issued.private_key_pem.bytes(), None),
        x509.load_pem_x509_certificate(issued.cert_chain_pems[0].bytes()),
        None,
        serialization.BestAvailableEncryption(_STORE_PASSWORD.encode()),
    )
    (folder / "localhost.p12").write_bytes(store)
    return folder / "localhost.p12"


@dataclass
class Hdfs:
    """`url` names both NameNodes, and `hadoop` has the settings that a client in Java needs."""

    realm: Realm
    folder: Path
    url: str
    hadoop: dict

    def as_administrator(self, tool, *arguments):
        self.realm.kinit("hdfs/localhost")
        try:
            servers.hdfs_admin(self.folder, tool, *arguments)
        finally:
            self.realm.kinit("etl")

    def set_state(self, name_node, state):
        self.as_administrator("DFSHAAdmin", f"-transitionTo{state}", name_node)


def start_hdfs(stack, folder, realm):
    """The first NameNode is on standby, and the second is active. Anyone may write under /shared."""
    web = {"first": free_port(), "second": free_port()}
    rpc = {"first": free_port(), "second": free_port()}
    data = free_port()
    hadoop = {
        "fs.defaultFS": "hdfs://pair",
        "fs.permissions.umask-mode": "000",
        "hadoop.security.authentication": "kerberos",
        "dfs.data.transfer.protection": "authentication",
        "dfs.nameservices": "pair",
        "dfs.ha.namenodes.pair": "first,second",
        "dfs.client.failover.proxy.provider.pair": "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
        **{f"dfs.namenode.rpc-address.pair.{name}": f"localhost:{port}" for name, port in rpc.items()},
        "dfs.namenode.kerberos.principal": f"hdfs/localhost@{REALM}",
        # Tez asks HDFS for tokens in this name.
        "yarn.resourcemanager.principal": f"hive/localhost@{REALM}",
    }
    settings = {
        **hadoop,
        **{f"dfs.namenode.https-address.pair.{name}": f"localhost:{port}" for name, port in web.items()},
        "dfs.http.policy": "HTTPS_ONLY",
        "dfs.namenode.shared.edits.dir": f"file://{folder}/edits",
        "dfs.namenode.keytab.file": realm.keytab,
        "dfs.datanode.keytab.file": realm.keytab,
        "dfs.datanode.kerberos.principal": f"hdfs/localhost@{REALM}",
        "dfs.datanode.hostname": "localhost",
        "dfs.datanode.https.address": f"localhost:{data}",
        "dfs.block.access.token.enable": "true",
        "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
        "dfs.web.authentication.kerberos.keytab": realm.keytab,
        "hadoop.http.authentication.type": "kerberos",
        "hadoop.http.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
        "hadoop.http.authentication.kerberos.keytab": realm.keytab,
        "hadoop.http.authentication.signature.secret.file": folder / "secret",
    }
    keystore = {
        "ssl.server.keystore.location": realm.keystore,
        "ssl.server.keystore.type": "pkcs12",
        "ssl.server.keystore.password": _STORE_PASSWORD,
    }
    (folder / "edits").mkdir()
    (folder / "secret").write_text("dummy")
    for name in ("first", "second", "data"):
        servers.configure_hdfs(folder / name, settings | {"dfs.ha.namenode.id": name})
        servers.configure(folder / name / "conf/ssl-server.xml", keystore)
    subprocess.run(
        [*servers.name_node_command(folder / "first"), "-format", "-force"], check=True, capture_output=True
    )
    shutil.copytree(folder / "first/dfs", folder / "second/dfs")
    nodes = [
        servers.Process(servers.name_node_command(folder / name), folder / f"{name}.log", port)
        for name, port in rpc.items()
    ]
    nodes.append(servers.Process(servers.data_node_command(folder / "data"), folder / "data.log", data))
    for node in nodes:
        stack.callback(node.stop)
    for node in nodes:
        node.wait()
    name_nodes = ",".join(f"localhost:{port}" for port in web.values())
    hdfs = Hdfs(realm, folder / "first", f"swebhdfs://{name_nodes}", hadoop)
    hdfs.set_state("second", "Active")
    realm.kinit("hdfs/localhost")
    wait_for(lambda: _opens_to_all(f"{hdfs.url}/?kerberos=true"), what="the end of HDFS's safe mode")
    realm.kinit("etl")
    return hdfs


def _opens_to_all(url):
    files = open_volume(url).files
    try:
        for folder in ("/shared", "/hive", "/tmp"):
            files.mkdir(folder)
            files.chmod(folder, "777")
    except TransientError:
        return False
    return True


def start_hive(stack, folder, hdfs, settings):
    """A Hive that takes only Kerberos, and keeps its tables on the secured HDFS."""
    secured = {
        "hive.server2.authentication": "KERBEROS",
        "hive.server2.authentication.kerberos.principal": f"hive/localhost@{REALM}",
        "hive.server2.authentication.kerberos.keytab": hdfs.realm.keytab,
        "hive.server2.keystore.path": hdfs.realm.keystore,
        "hive.server2.keystore.password": _STORE_PASSWORD,
    }
    # Tez wants Hive's user to own its folders on the local disk.
    as_this_user = f"RULE:[2:$1](hive)s/.*/{folder.owner()}/ DEFAULT"
    hadoop = hdfs.hadoop | {"hadoop.security.auth_to_local": as_this_user}
    return servers.start_hive(stack, folder, "hdfs://pair", secured | settings, hadoop=hadoop)
