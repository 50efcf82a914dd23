"""What following a script finds that it would give to Hive."""

import pytest

from honeyhouse.adopt.days import Days
from honeyhouse.adopt.folder import Folder
from honeyhouse.adopt.runs import Runner
from honeyhouse.adopt.steps import Gap, HiveCall
from honeyhouse.periods import Grain


def followed(tmp_path, script, grain=Grain.DAY):
    """The SQL of each call, with its variables, and the lines of what could not be followed."""
    (tmp_path / "job.sh").write_bytes(script.encode())
    (tmp_path / "day.hql").write_text("SELECT '2020-06-14'")
    days = Days()
    runs = [run for run in Runner(Folder(tmp_path), days).all_runs() if run.file == "job.sh"]
    steps = [step for run in runs for step in run.steps]
    calls = [" ".join([step.sql, *step.variables.values()]) for step in steps if isinstance(step, HiveCall)]
    said = [days.as_template(sql, grain).strip() for sql in dict.fromkeys(calls)]
    return said, [step.place.line for step in steps if isinstance(step, Gap)]


@pytest.mark.parametrize(
    ("setting", "written"),
    [
        ("d=$1", "{{ ds }}"),
        ('d=$1\r\n[ -z "$d" ] && d=$(date -d "1 day ago" +%Y%m%d)\r', "{{ ds_nodash }}"),
        ('if [ $# -eq 0 ]; then d=`date --date="-1 days" +"%Y-%m-%d"`; else d=$1; fi', "{{ ds }}"),
        ('if [ "x$1" = x ]; then d=$(date -v-1d +%F); else d=$1; fi', "{{ ds }}"),
        ("d=${1:-$(date +%F)}", "{{ ds }}"),
        ("[[ $1 =~ ^[0-9]{4}-[0-9]{2}-[0-9]{2}$ ]] || exit 1\nd=$1", "{{ ds }}"),
        ("# Usage: job.sh yyyymmdd\nd=${1:0:4}/${1:4:2}", "{{ ds[:4] }}/{{ ds[5:7] }}"),
        (
            'a=${1:-$(date -d yesterday +%F)}; d="$a $(date -d "$a -6 days" +%Y%m%d)"',
            "{{ ds }} {{ ds_add(-6).replace('-', '') }}",
        ),
        ('a=$(date -d yesterday +%F); d="$a $(date +%F)"', "{{ ds }} {{ ds_add(1) }}"),
        ("d=$(date -j -v-1d -f %Y-%m-%d $1 +%F)", "{{ ds_add(-1) }}"),
        ('case "$1" in [0-9]*-[0-9]*-[0-9]*) d=$1;; *) exit 1;; esac', "{{ ds }}"),
        ("d=$1; [ ${#d} == 0 ] && d=$(date -d yesterday +%Y%m)01", "{{ ds_nodash[:6] }}01"),
        ("d=${1//-/}", "{{ ds_nodash }}"),
        ("d=${1%-*}-01", "{{ ds[:7] }}-01"),
        ("d=$(echo $1 | sed 's/-//g' | cut -c1-6)", "{{ ds_nodash[:6] }}"),
        ("""d=$(echo $1 | awk -F- '{print $1"/"$2}')""", "{{ ds[:4] }}/{{ ds[5:7] }}"),
        ("h=${1:-edge}; d=$h", "edge"),
        ("d=`echo $1 | tr -d -`", "{{ ds_nodash }}"),
        ("d=$(date -d '-1 hour' '+%F %H')", "{{ ds }} {{ hr }}"),
        ("db=${1:-shop}; d=$db.$2", "shop.{{ ds }}"),
        ("d=$REGION", "${env:REGION}"),
        ("n=2; d=$((n * 3 + 1))", "7"),
        ("f() { local d=inner; echo $1; }; d=outer; f x; d=$d$(f y)", "outery"),
        (
            "while getopts d: o; do case $o in d) d=$OPTARG;; esac; done; d=${d:-$(date -d '-1 day' +%F)}",
            "{{ ds }}",
        ),
        ('while getopts ":vd:" o; do case $o in v) set -x;; d) D=$OPTARG;; esac; done; d=$D', "{{ ds }}"),
        ('d=""; while getopts d: o; do case $o in d) d=$OPTARG;; esac; done', "{{ ds }}"),
        ("b=shop; while getopts b: o; do b=$OPTARG; done; shift $((OPTIND - 1)); d=$b.$1", "shop.{{ ds }}"),
        (
            "while [ $# -gt 0 ]; do case $1 in -v) set -x;; -d | --day) d=$2; shift;; esac; shift; done",
            "{{ ds }}",
        ),
        ('for a in "$@"; do case $a in --day=*) d=${a#*=};; esac; done', "{{ ds }}"),
        (
            'year=$1; month=$2; day=$3; d=$(date -d "$year-$month-$day -1 day" +%F)-$day',
            "{{ ds_add(-1) }}-{{ ds[8:10] }}",
        ),
        ("d=$(date -d @$(($(date +%s) - 24 * 3600)) +%F)", "{{ ds }}"),
        ('s=$(date -d "$1" +%s); let s-=6*86400; d=$1/$(date -d "@$s" +%F)', "{{ ds }}/{{ ds_add(-6) }}"),
        ("s=`date -d $1 +%s`; s=`expr $s - 1`; d=$1/`date -d @$s +%F`", "{{ ds }}/{{ ds_add(-1) }}"),
        ("d=$(date -d @$(($(date +%s) - 3600)) '+%F %H')", "{{ ds }} {{ hr }}"),
        ("d=$(date -d $1 +%s)", "unix_timestamp('{{ ds }} 00:00:00')"),
        (
            '''d="'$(date -d "$1 23:59:59" +%s)000'"''',
            "(unix_timestamp('{{ ds }} 00:00:00') * 1000 + 86399000)",
        ),
        ("d='{{ x }}'", "{{ '{{' }} x }}"),
    ],
)
def test_values(tmp_path, setting, written):
    assert followed(tmp_path, f'{setting}\nhive -e "SELECT <$d>"') == ([f"SELECT <{written}>"], [])


@pytest.mark.parametrize(
    "script",
    [
        "hive -S -e \"SELECT '$1'\" > /var/log/job.log 2>&1",
        "$HIVE_HOME/bin/hive <<EOF >> log\nSELECT '$1'\nEOF",
        "cat <<-EOF | beeline -u jdbc:hive2://h:10000 -n me -p -e\n\tSELECT '`echo $1`'\n\tEOF",
        "echo \"SELECT '$1'\" | spark-sql --master yarn",
        "alias h='sudo -E -u etl /opt/bin/hive'\nh -e \"SELECT '$1'\"",
        "hive <<< \"SELECT '$1'\"",
        "echo \"SELECT '$1'\" > /tmp/q.sql; hive -f /tmp/q.sql",
        "was=2020-06-14; d=$1; sed s/$was/$d/g day.hql >q.sql\nhive < q.sql",
        "read -r -d '' sql <<EOF\nSELECT '$1'\nEOF\nhive -e \"$sql\"",
        "sql=$(cat <<EOF\nSELECT '$1'\nEOF\n)\nsudo -u etl hive -e \"$sql\"",
        'ssh edge "hive -e \\"SELECT \'$1\'\\""',
        'main() { hive -e "SELECT \'$1\'"; }\nmain "$@"',
        'cmd="hive -e \\"SELECT \'$1\'\\""; eval $cmd',
        "hadoop fs -test -e /in/$1\nif [ $? -ne 0 ]; then exit 1; fi\nhive -e \"SELECT '$1'\"",
        "if [ ! -d /in ]; then echo none; else hive -e \"SELECT '$1'\"; fi",
        "[ -f /tmp/lock ] && exit 0\nfor try in 1 2 3; do hive -e \"SELECT '$1'\" && break; sleep 9; done",
        'd=$1; while [[ $d < $2 ]]; do hive -e "SELECT \'$d\'"; d=$(date -d "$d +1 day" +%F); done',
    ],
)
def test_ways_to_reach_hive(tmp_path, script):
    assert followed(tmp_path, script) == (["SELECT '{{ ds }}'"], [])


@pytest.mark.parametrize(
    "script",
    [
        'for t in a b; do hive -e "SELECT $t"; done',
        'all=(a b); for t in "${all[@]}"; do hive -e "SELECT $t"; done',
        'all=(a b); for ((i = 0; i < ${#all[@]}; i++)); do hive -e "SELECT ${all[$i]}"; done',
        'all="a,b"; for t in ${all//,/ }; do hive -e "SELECT $t"; done',
        'while read t; do hive -e "SELECT $t"; done <<EOF\na\nb\nEOF',
        'n=$(ls | wc -l); t=$1; case $t in a | b) hive -e "SELECT $t";; esac',
        'while getopts t: o; do t=$OPTARG; done; case $t in a | b) hive -e "SELECT $t";; esac',
        'case $1 in a | b) hive -e "SELECT $1";; *) exit 1;; esac',
        'if [ "$1" = a ]; then hive -e "SELECT a"; else hive -e "SELECT b"; fi',
        'declare -A of=([x]=a [y]=b); for k in "${!of[@]}"; do hive -e "SELECT ${of[$k]}"; done',
        'declare -A of; of[x]=a; of["y"]=b; hive -e "SELECT ${of[x]}"; hive -e "SELECT ${of["y"]}"',
    ],
)
def test_lists_and_labels(tmp_path, script):
    assert followed(tmp_path, script) == (["SELECT a", "SELECT b"], [])


def test_last_month_is_the_period_of_a_monthly_script_and_is_computed_in_a_daily_one(tmp_path):
    script = "hive -e \"SELECT '$(date -d 'last month' +%Y-%m)'\""
    assert followed(tmp_path, script, Grain.MONTH)[0] == ["SELECT '{{ ds[:7] }}'"]
    [daily] = followed(tmp_path, script)[0]
    assert daily.startswith(
        "SELECT date_format(date_add(add_months(trunc(date_add('{{ ds }}', 1), 'MM'), -1)"
    )


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ('\nif [ $(date +%d) = 01 ]; then\nhive -e "SELECT 1"\nfi', 2),
        ('\n\n[ $(date +%u) -ne 1 ] && exit\nhive -e "SELECT 1"', 3),
        ("hive -f lost.hql", 1),
        ('[ -z "$TOKEN" ] && exit 1\nhive -e "SELECT 1"', 2),
        ('f() { f; }; f; hive -e "SELECT 1"', 1),
        ('a=xx; for i in {1..99}; do a=$a$a; done; hive -e "$a"', 1),
        ('hive -e "SELECT 1"\nif true; then\n  echo "open\nfi', 2),
    ],
)
def test_what_cannot_be_followed_is_named_by_its_line(tmp_path, script, line):
    assert line in followed(tmp_path, script)[1]


@pytest.mark.parametrize(
    "value",
    [
        "$(date +%s)",
        "$(date -u -d $1 +%s)",
        "$(($(date -d $1 +%s) / 86400))",
        "$(date -d @$(($(date +%s) - 7200)) +%F)",
    ],
)
def test_seconds_that_the_day_does_not_settle_are_never_guessed(tmp_path, value):
    [sql] = followed(tmp_path, f'hive -e "SELECT {value}"')[0]
    assert "fail(" in sql


def test_nothing_is_run(tmp_path):
    mark = tmp_path / "ran"
    followed(tmp_path, f'touch {mark}; x=$(touch {mark}); echo 1 > {mark}; hive -e "SELECT `touch {mark}`"')
    assert not mark.exists()
