"""The command lines of hive, beeline, spark-sql and sqoop, and what is known of other programs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

SQL_CLIENTS = ("hive", "beeline", "spark-sql")
_VARIABLE_FLAGS = ("hivevar", "hiveconf", "d", "define")
# Beeline's login. Whatever follows one of these is no flag, even if it looks like one.
_LOGIN_FLAGS = ("n", "p", "w")
# The actions of `hadoop fs` that may take a table's rows somewhere.
_MOVING_ACTIONS = ("-cp", "-mv", "-get", "-getmerge", "-cat")
_QUIET = re.compile(
    r"sleep|mkdir|touch|rm|rmdir|mv|cp|ls|ln|chmod|chown|kinit|klist|kdestroy|logger|mailx?|sendmail|wait|trap"
    r"|find|grep|egrep|awk|wc|head|tail|sort|uniq|date|whoami|hostname|which|id|ps|jps|df|du|stat|mktemp|clear"
    r"|gzip|gunzip|tar|sed|cut|tr|cat|printf|seq|expr|bc|read|ulimit|umask|type|tput|curl"
)


@dataclass
class ClientOptions:
    """What a SQL client is told. `files` are run before any `sql`."""

    sql: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    database: str = ""
    reads_input: bool = True


def client_options(arguments: Sequence[str]) -> ClientOptions:
    """Read the arguments of hive, beeline or spark-sql.

    >>> options = client_options(["-u", "jdbc:hive2://h:10000/shop;ssl=true", "--hivevar=n=1", "-f", "a.hql"])
    >>> options.database, options.variables, options.files
    ('shop', {'n': '1'}, ['a.hql'])
    """
    options = ClientOptions()
    for flag, value in _flags(arguments):
        if flag == "e":
            options.sql.append(value)
        elif flag in ("f", "i"):
            options.files.append(value)
        elif flag in _VARIABLE_FLAGS:
            name, _, text = value.partition("=")
            options.variables[name] = text
        elif flag == "database":
            options.database = value
        elif flag == "u" and (url := re.match(r"jdbc:hive2://[^/]*/(\w+)", value)):
            options.database = url[1]
        if flag in ("e", "f"):
            options.reads_input = False
    return options


def _flags(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    words = iter(arguments)
    for word in words:
        flag, equals, value = word.lstrip("-").partition("=")
        if word.startswith("-") and flag in ("e", "f", "i", "u", "database", *_VARIABLE_FLAGS, *_LOGIN_FLAGS):
            yield flag, value if equals else next(words, "")


def sqoop_command(name: str, arguments: Sequence[str]) -> tuple[str, dict[str, str]]:
    """Sqoop's tool, and its options less any password. One that takes no value has an empty one.

    >>> sqoop_command("sqoop", ["job", "-create", "daily", "--", "import", "--table=t", "--password=x"])
    ('import', {'--create': 'daily', '--table': 't'})
    """
    tool = name.partition("-")[2] or "".join(arguments[:1])
    options = {}
    flag = ""
    for word in arguments:
        found = re.fullmatch(r"(?s)--?(?!D)([A-Za-z][\w-]*)(=.*)?", word)
        if found and flag != "--password":
            flag = f"--{found[1]}"
            if flag == "--e":
                flag = "--query" if "--" in arguments or tool != "job" else "--exec"
            options[flag] = ""
            if found[2]:
                options[flag] = found[2][1:]
                flag = ""
        elif flag and word != "--":
            options[flag] = word
            flag = ""
    if tool == "job" and "--create" in options and "--" in arguments[:-1]:
        tool = arguments[arguments.index("--") + 1]
    return tool, {flag: value for flag, value in options.items() if not flag.startswith("--password")}


def words_of_options_file(text: str) -> list[str]:
    """The arguments in Sqoop's --options-file, which has one on each line, and names no other such file."""
    lines = (line.strip() for line in text.replace("\\\n", "").splitlines())
    words = [line for line in lines if line and not line.startswith("#") and line != "--options-file"]
    return [re.sub(r"""^(['"])(.*)\1$""", r"\2", word) for word in words]


def describe_program(name: str, arguments: Sequence[str]) -> tuple[str, bool]:
    """What to call a program in a note, and whether it may change a table's rows."""
    if name in ("hadoop", "hdfs", "yarn"):
        if indexer := next((word for word in arguments if re.fullmatch(r"[\w.]*Indexer", word)), None):
            return indexer.rpartition(".")[2], False
        if arguments[:1] in (["fs"], ["dfs"]):
            action = next((word for word in arguments if re.fullmatch(r"-[a-z][A-Za-z]+", word)), "")
            return f"{name} {arguments[0]} {action}".strip(), action in _MOVING_ACTIONS
        return (f"{name} jar" if "jar" in arguments else name), True
    script = next((word for word in arguments if re.fullmatch(r"[^\s=]+\.(py|jar)", word)), None)
    label = f"{name} {posixpath.basename(script)}" if script else name
    return label, not _QUIET.fullmatch(name)
