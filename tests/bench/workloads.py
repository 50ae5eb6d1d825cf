"""Real programs on seeded inputs, for the benchmarks of cores and predictors."""
import random
import shutil
from pathlib import Path

QUERIES = """
create table t(id integer primary key, word text, n integer);
with recursive c(i) as (select 1 union all select i + 1 from c where i < 20000)
insert into t select i, printf('w%d', i * 7919 % 10007), i * 104729 % 1000 from c;
create index by_word on t(word);
select count(*), sum(a.n) from t a join t b on a.word = b.word where a.n < b.n;
select word, count(*) from t group by word order by 2 desc, 1 limit 3;
"""


def programs(folder: Path) -> dict[str, list[object]]:
    """The command line of each program that is installed. Their inputs go in `folder`."""
    draw = random.Random(1)
    words = ["".join(draw.choices("etaoinshrdlucmfw", k=draw.randint(2, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    text = folder / "words.txt"
    text.write_text("".join(" ".join(draw.choices(words, weights, k=8)) + "\n" for _ in range(40_000)))
    commands: dict[str, list[object]] = {
        "gzip": ["gzip", "-n", "-c", text],
        "sort": ["sort", "--parallel=1", text],
        "sqlite3": ["sqlite3", ":memory:", QUERIES],
        "xz": ["xz", "-T1", "-c", text],
        "perl": ["perl", "-ne", "$n{$_}++ for split; END { print scalar keys %n }", text],
        "sed": ["sed", "-E", r"s/([aeiou]+)([nst])/\2\1/g", text],
    }
    return {name: command for name, command in commands.items() if shutil.which(name)}
